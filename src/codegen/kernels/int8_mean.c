// The average of each channel over a whole image, whose rows may come a few at a time.
#ifndef TERCEL_INT8_MEAN_C
#define TERCEL_INT8_MEAN_C

#include <stdint.h>

#include "average.c"
#include "pace.c"

// `sums` has one for each channel, and lasts from tick to tick.
TERCEL_APART void tercel_int8_mean(const tercel_average* how, const uint8_t* x, uint8_t* y, int32_t* sums,
                                   int32_t width, int32_t channels, const tercel_pace* pace, int32_t tick) {
  for (tercel_run run = tercel_start_runs(pace, tick); run.row < run.end;) {
    if (run.row == 0) memset(sums, 0, (size_t)channels * sizeof *sums);
    tercel_next_run(pace, width * channels, &run);
    const uint8_t* const in = x + run.x;
    for (int32_t channel = 0, count = run.count; channel < channels; ++channel) {
      int32_t sum = sums[channel];
      for (int32_t i = channel; i < count; i += channels) sum += in[i];
      sums[channel] = sum;
      if (run.row == pace->height) y[channel] = tercel_average_of(how, sum, pace->height * width);
    }
  }
}

#endif
