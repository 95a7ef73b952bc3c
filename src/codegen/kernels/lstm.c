#ifndef TERCEL_LSTM_C
#define TERCEL_LSTM_C

#include <stdint.h>

#include "sweep.c"

static void tercel_lstm_step(const tercel_recurrent_layer* layer, const float* x, float* work) {
  const int32_t size = layer->hidden;
  float *const hidden = work, *const cell = hidden + size, *const gates = cell + size;
  float *const output = gates + size, *const forget = output + size, *const candidate = forget + size;
  int32_t i;
  tercel_project(layer->input_weights, layer->features, 4 * size, x, NULL, gates);
  tercel_project(layer->state_weights, size, 4 * size, hidden, gates, gates);
  tercel_gate(layer, 0, gates, gates, 3 * size);
  tercel_gate(layer, 1, candidate, candidate, size);
  for (i = 0; i < size; ++i) cell[i] = TERCEL_FMA(forget[i], cell[i], gates[i] * candidate[i]);
  tercel_gate(layer, 2, cell, hidden, size);
  for (i = 0; i < size; ++i) hidden[i] *= output[i];
}

static void tercel_lstm(const tercel_recurrent_layer* layer, const float* x, const int32_t* lengths,
                        const float* first_hidden, const float* first_cell, float* sequence,
                        float* last_hidden, float* last_cell, float* work) {
  tercel_sweep(layer, tercel_lstm_step, x, lengths, first_hidden, first_cell, sequence, last_hidden,
               last_cell, work);
}

#endif
