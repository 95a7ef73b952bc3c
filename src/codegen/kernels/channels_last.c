#ifndef TERCEL_CHANNELS_LAST_C
#define TERCEL_CHANNELS_LAST_C

#include <stdint.h>

// [images, channels, pixels] to [images, pixels, channels].
static void tercel_channels_last(const float* x, float* y, int32_t images, int32_t channels, int32_t pixels) {
  int32_t pixel, channel;
  for (; images > 0; --images, x += channels * pixels) {
    for (pixel = 0; pixel < pixels; ++pixel) {
      for (channel = 0; channel < channels; ++channel) *y++ = x[channel * pixels + pixel];
    }
  }
}

#endif
