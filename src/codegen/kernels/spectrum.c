// An audio front end, a frame at a time: the window, the transform, the power or magnitude, and mel bands.
#ifndef TERCEL_SPECTRUM_C
#define TERCEL_SPECTRUM_C

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "fft.c"

// A run's numbers. In FRAMES frames from FRAME on, COUNT values from VALUE on are samples that lie STEP
// apart. They begin at SAMPLE, which moves on by HOP with each frame. A value in no run is 0.
enum {
  TERCEL_RUN_FRAME,
  TERCEL_RUN_FRAMES,
  TERCEL_RUN_VALUE,
  TERCEL_RUN_COUNT,
  TERCEL_RUN_SAMPLE,
  TERCEL_RUN_STEP,
  TERCEL_RUN_HOP,
  TERCEL_RUN_SIZE
};

enum { TERCEL_COMPLEX_BINS, TERCEL_POWER_BINS, TERCEL_MAGNITUDE_BINS };

typedef struct {
  const int32_t* runs;
  // A factor for each value of a frame.
  const float* window;
  const float* roots;
  // Each band's first bin and number of bins, and then the weights of all those.
  const int32_t* bands;
  const float* band_weights;
  int32_t run_count, frames, length;
  // If there are half as many points as the length, each holds two real values.
  int32_t points;
  // 2 if each value is a point's real part.
  int32_t spacing;
  int32_t bins, result, band_count, reads_int16;
} tercel_spectrum_layer;

static void tercel_load_frame(const tercel_spectrum_layer* layer, const void* x, int32_t frame,
                              float* values) {
  const int32_t* run = layer->runs;
  const int32_t spacing = layer->spacing;
  memset(values, 0, (size_t)layer->points * 2 * sizeof(float));
  for (int32_t left = layer->run_count; left > 0; --left, run += TERCEL_RUN_SIZE) {
    const int32_t later = frame - tercel_flash_int(run + TERCEL_RUN_FRAME);
    if (later < 0 || later >= tercel_flash_int(run + TERCEL_RUN_FRAMES)) continue;
    const int32_t first = tercel_flash_int(run + TERCEL_RUN_VALUE),
                  step = tercel_flash_int(run + TERCEL_RUN_STEP);
    const int32_t end = first + tercel_flash_int(run + TERCEL_RUN_COUNT);
    int32_t sample =
        tercel_flash_int(run + TERCEL_RUN_SAMPLE) + later * tercel_flash_int(run + TERCEL_RUN_HOP);
    if (layer->reads_int16) {
      for (int32_t i = first; i < end; ++i, sample += step)
        values[i * spacing] = (float)((const int16_t*)x)[sample] * tercel_flash_float(layer->window + i);
    } else {
      for (int32_t i = first; i < end; ++i, sample += step)
        values[i * spacing] = ((const float*)x)[sample] * tercel_flash_float(layer->window + i);
    }
  }
}

// From the transform of pairs of real values, which mixes those of the even and of the odd ones.
TERCEL_INLINE tercel_complex tercel_real_bin(const tercel_fft_plan* plan, const float* z, int32_t k) {
  const float* const a = z + 2 * (k == plan->points ? 0 : k);
  const float* const b = z + 2 * (k == 0 ? 0 : plan->points - k);
  const tercel_complex w = {tercel_flash_float(plan->roots + 2 * k),
                            tercel_flash_float(plan->roots + 2 * k + 1)};
  const tercel_complex odd = {a[1] + b[1], b[0] - a[0]};
  return tercel_complex_of(0.5f * TERCEL_FMA(odd.re, w.re, TERCEL_FMA(-odd.im, w.im, a[0] + b[0])),
                           0.5f * TERCEL_FMA(odd.re, w.im, TERCEL_FMA(odd.im, w.re, a[1] - b[1])));
}

static void tercel_store_bins(const tercel_spectrum_layer* layer, const tercel_fft_plan* plan, const float* z,
                              float* y) {
  for (int32_t k = 0; k < layer->bins; ++k) {
    const tercel_complex bin =
        plan->points < plan->turn ? tercel_real_bin(plan, z, k) : tercel_complex_of(z[2 * k], z[2 * k + 1]);
    if (layer->result == TERCEL_COMPLEX_BINS) {
      *y++ = bin.re;
      *y++ = bin.im;
    } else {
      const float power = TERCEL_FMA(bin.re, bin.re, bin.im * bin.im);
      *y++ = layer->result == TERCEL_POWER_BINS ? power : sqrtf(power);
    }
  }
}

static void tercel_store_bands(const tercel_spectrum_layer* layer, const float* bins, float* y) {
  const float* w = layer->band_weights;
  for (int32_t band = 0; band < layer->band_count; ++band) {
    const float* bin = bins + tercel_flash_int(layer->bands + 2 * band);
    float sum = 0.0f;
    for (const float* const end = bin + tercel_flash_int(layer->bands + 2 * band + 1); bin != end;)
      sum = TERCEL_FMA(*bin++, tercel_flash_float(w++), sum);
    y[band] = sum;
  }
}

// `work` has four floats for each point.
static void tercel_spectrum(const tercel_spectrum_layer* layer, const void* x, float* y, float* work) {
  const tercel_fft_plan plan = {layer->roots, layer->length, layer->points};
  float* const other = work + 2 * layer->points;
  for (int32_t frame = 0; frame < layer->frames; ++frame) {
    tercel_load_frame(layer, x, frame, work);
    const float* const z = tercel_fft(&plan, work, other);
    float* const bins = !layer->bands ? y : z == work ? other : work;
    tercel_store_bins(layer, &plan, z, bins);
    if (layer->bands) tercel_store_bands(layer, bins, y);
    y += layer->bands                           ? layer->band_count
         : layer->result == TERCEL_COMPLEX_BINS ? 2 * layer->bins
                                                : layer->bins;
  }
}

#endif
