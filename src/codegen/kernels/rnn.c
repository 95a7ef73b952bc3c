#ifndef TERCEL_RNN_C
#define TERCEL_RNN_C

#include <stdint.h>

#include "sweep.c"

static void tercel_rnn_step(const tercel_recurrent_layer* layer, const float* x, float* work) {
  const int32_t size = layer->hidden;
  float* const sums = work + 2 * size;
  tercel_project(layer->input_weights, layer->features, size, x, NULL, sums);
  tercel_project(layer->state_weights, size, size, work, sums, sums);
  tercel_gate(layer, 0, sums, work, size);
}

static void tercel_rnn(const tercel_recurrent_layer* layer, const float* x, const int32_t* lengths,
                       const float* first_hidden, float* sequence, float* last_hidden, float* work) {
  tercel_sweep(layer, tercel_rnn_step, x, lengths, first_hidden, NULL, sequence, last_hidden, NULL, work);
}

#endif
