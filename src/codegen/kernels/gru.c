#ifndef TERCEL_GRU_C
#define TERCEL_GRU_C

#include <stdint.h>

#include "sweep.c"

// The room of the cell state, which a GRU lacks, holds the term that the reset gate acts on.
static void tercel_gru_step(const tercel_recurrent_layer* layer, const float* x, float* work) {
  const int32_t size = layer->hidden;
  float *const hidden = work, *const recalled = hidden + size, *const update = recalled + size;
  float *const reset = update + size, *const candidate = reset + size;
  int32_t i;
  tercel_project(layer->input_weights, layer->features, 3 * size, x, NULL, update);
  tercel_project(layer->state_weights, size, 2 * size, hidden, update, update);
  tercel_gate(layer, 0, update, update, 2 * size);
  if (layer->linear_before_reset) {
    tercel_project(layer->candidate_weights, size, size, hidden, NULL, recalled);
    for (i = 0; i < size; ++i) candidate[i] = TERCEL_FMA(reset[i], recalled[i], candidate[i]);
  } else {
    for (i = 0; i < size; ++i) recalled[i] = reset[i] * hidden[i];
    tercel_project(layer->candidate_weights, size, size, recalled, candidate, candidate);
  }
  tercel_gate(layer, 1, candidate, candidate, size);
  for (i = 0; i < size; ++i) hidden[i] = TERCEL_FMA(1 - update[i], candidate[i], update[i] * hidden[i]);
}

static void tercel_gru(const tercel_recurrent_layer* layer, const float* x, const int32_t* lengths,
                       const float* first_hidden, float* sequence, float* last_hidden, float* work) {
  tercel_sweep(layer, tercel_gru_step, x, lengths, first_hidden, NULL, sequence, last_hidden, NULL, work);
}

#endif
