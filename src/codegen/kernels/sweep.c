// What the recurrent layers share: the walk through time in one direction, and the gates' functions.
#ifndef TERCEL_SWEEP_C
#define TERCEL_SWEEP_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "either.c"
#include "project.c"
#include "sigmoid.c"
#include "tanh.c"

enum { TERCEL_GATE_SIGMOID, TERCEL_GATE_TANH, TERCEL_GATE_HARD_SIGMOID, TERCEL_GATE_RELU };

// Distances are in floats.
typedef struct {
  // As `tercel_dense` reads them. Only a GRU has the third, for the state's share of its candidate.
  const float *input_weights, *state_weights, *candidate_weights;
  int32_t steps, batch, features, hidden, backwards, linear_before_reset;
  int32_t input_step, input_item, sequence_step, sequence_item, state_item;
  // The steps of the sequence that are written.
  int32_t first_kept, last_kept;
  // Each function's kind, and its alpha and beta: for the gates, the candidate and an LSTM's output.
  const int32_t* functions;
  const float* parameters;
  int32_t hidden_is_constant, cell_is_constant;
} tercel_recurrent_layer;

// `work` has the hidden state, the cell state, and then room for each gate.
typedef void (*tercel_step)(const tercel_recurrent_layer* layer, const float* x, float* work);

// Applies the layer's function number `which`.
static void tercel_gate(const tercel_recurrent_layer* layer, int which, const float* x, float* y,
                        int32_t count) {
  const float alpha = tercel_flash_float(layer->parameters + 2 * which),
              beta = tercel_flash_float(layer->parameters + 2 * which + 1);
  int32_t i;
  switch (tercel_flash_int(layer->functions + which)) {
    case TERCEL_GATE_SIGMOID: tercel_sigmoid(x, y, count); break;
    case TERCEL_GATE_TANH: tercel_tanh(x, y, count); break;
    case TERCEL_GATE_HARD_SIGMOID:
      for (i = 0; i < count; ++i) {
        const float line = TERCEL_FMA(alpha, x[i], beta);
        y[i] = line < 0 ? 0 : line > 1 ? 1 : line;
      }
      break;
    default:
      for (i = 0; i < count; ++i) y[i] = x[i] < 0 ? 0 : x[i];
  }
}

// Writes zeros if `from` is null, and nothing if `to` is.
static void tercel_copy_state(const float* from, int32_t from_offset, float* to, int32_t to_offset,
                              int32_t count, int32_t is_constant) {
  if (!to) return;
  if (from) {
    tercel_either_copy(to + to_offset, from + from_offset, (size_t)count * sizeof(float), is_constant);
  } else {
    memset(to + to_offset, 0, (size_t)count * sizeof(float));
  }
}

// Any pointer between `x` and `work` may be null. A length below 0 counts as 0, and one above `steps` as
// that.
static void tercel_sweep(const tercel_recurrent_layer* layer, tercel_step step, const float* x,
                         const int32_t* lengths, const float* first_hidden, const float* first_cell,
                         float* sequence, float* last_hidden, float* last_cell, float* work) {
  const int32_t size = layer->hidden;
  int32_t item, i;
  for (item = 0; item < layer->batch; ++item) {
    const int32_t length = lengths ? lengths[item] : layer->steps, state = item * layer->state_item;
    const float* const result = length > 0 && layer->steps > 0 ? work : NULL;
    tercel_copy_state(first_hidden, state, work, 0, size, layer->hidden_is_constant);
    tercel_copy_state(first_cell, state, work, size, size, layer->cell_is_constant);
    for (i = 0; i < layer->steps; ++i) {
      const int32_t time = layer->backwards ? layer->steps - 1 - i : i;
      if (time < length) step(layer, x + time * layer->input_step + item * layer->input_item, work);
      if (time < layer->first_kept || time > layer->last_kept) continue;
      tercel_copy_state(time < length ? work : NULL, 0, sequence,
                        time * layer->sequence_step + item * layer->sequence_item, size, 0);
    }
    tercel_copy_state(result, 0, last_hidden, state, size, 0);
    tercel_copy_state(result, size, last_cell, state, size, 0);
  }
}

#endif
