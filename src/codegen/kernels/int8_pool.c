// Max and average pools of bytes.
#ifndef TERCEL_INT8_POOL_C
#define TERCEL_INT8_POOL_C

#include <stdint.h>

#include "average.c"
#include "window_taps.c"

// Without `how`, it takes the maximum. `scratch` has room for two numbers for each tap.
TERCEL_APART void tercel_int8_pool(const tercel_window* window, const tercel_average* how, const uint8_t* x,
                                   uint8_t* y, int32_t* scratch, const tercel_pace* pace, int32_t tick) {
  const int32_t channels = window->channels, last = tercel_rows_before(pace, tick + 1);
  tercel_taps taps = {scratch, NULL, 0, 0};
  for (int32_t row = tercel_rows_before(pace, tick); row < last; ++row) {
    uint8_t* out = y + tercel_ring_row(row, pace->y_rows) * window->output_width * channels;
    for (int32_t column = 0; column < window->output_width; ++column) {
      tercel_move_taps(&taps, window, pace->x_rows, row, column);
      const int32_t* const end = taps.end;
      for (const uint8_t* in = x + taps.shift, *stop = in + channels; in != stop; ++in) {
        int32_t value = 0;
        if (how) {
          for (const int32_t* tap = scratch; tap != end; tap += 2) value += in[*tap];
          value = tercel_average_of(how, value, (int32_t)(end - scratch) / 2);
        } else {
          for (const int32_t* tap = scratch; tap != end; tap += 2)
            value = in[*tap] > value ? in[*tap] : value;
        }
        *out++ = (uint8_t)value;
      }
    }
  }
}

#endif
