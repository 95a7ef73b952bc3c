// TensorFlow Lite's LSTM of floats, which limits its cell.
#ifndef TERCEL_CLIPPED_LSTM_C
#define TERCEL_CLIPPED_LSTM_C

#include <stdint.h>
#include <string.h>

#include "project.c"
#include "sigmoid.c"
#include "tanh.c"

// The weights are as `tercel_dense` reads them. `h` and `c` start as the first state, and end as the last.
// `y` may be null. `gates` has room for all four: input, forget, cell and output.
static void tercel_clipped_lstm(const float* input_weights, const float* state_weights, const float* x,
                                float* h, float* c, float* y, float* gates, int32_t batch, int32_t steps,
                                int32_t features, int32_t hidden, float limit) {
  for (int32_t item = 0; item < batch; ++item, h += hidden, c += hidden) {
    for (int32_t step = 0; step < steps; ++step, x += features) {
      tercel_project(input_weights, features, 4 * hidden, x, NULL, gates);
      tercel_project(state_weights, hidden, 4 * hidden, h, gates, gates);
      tercel_sigmoid(gates, gates, 2 * hidden);
      tercel_tanh(gates + 2 * hidden, gates + 2 * hidden, hidden);
      tercel_sigmoid(gates + 3 * hidden, gates + 3 * hidden, hidden);
      for (int32_t i = 0; i < hidden; ++i) {
        const float cell = gates[hidden + i] * c[i] + gates[i] * gates[2 * hidden + i];
        c[i] = cell < -limit ? -limit : cell > limit ? limit : cell;
        h[i] = gates[3 * hidden + i] * tercel_tanh_of(c[i]);
      }
      if (y) memcpy(y + (item * steps + step) * hidden, h, (size_t)hidden * sizeof *h);
    }
  }
}

#endif
