// The Fourier transform of any length, by Stockham's method: a pass for each factor, and no reordering.
#ifndef TERCEL_FFT_C
#define TERCEL_FFT_C

#include <stdint.h>

#include "float_math.c"

typedef struct {
  float re, im;
} tercel_complex;

// The constant `roots` has exp(-2 pi i j / turn) for j from 0 to turn / 2. `points` divides `turn`.
typedef struct {
  const float* roots;
  int32_t turn, points;
} tercel_fft_plan;

TERCEL_INLINE tercel_complex tercel_complex_of(float re, float im) {
  const tercel_complex z = {re, im};
  return z;
}

TERCEL_INLINE tercel_complex tercel_root(const tercel_fft_plan* plan, int32_t j) {
  const int is_mirrored = 2 * j > plan->turn;
  const float* const root = plan->roots + 2 * (is_mirrored ? plan->turn - j : j);
  const float im = tercel_flash_float(root + 1);
  return tercel_complex_of(tercel_flash_float(root), is_mirrored ? -im : im);
}

TERCEL_INLINE void tercel_store_turned(float* to, float re, float im, tercel_complex w) {
  to[0] = TERCEL_FMA(re, w.re, -im * w.im);
  to[1] = TERCEL_FMA(re, w.im, im * w.re);
}

// A pass splits each of `done` interleaved transforms into 4, 2 or `radix` shorter ones.
static void tercel_fft_fours(const tercel_fft_plan* plan, const float* x, float* y, int32_t done) {
  const int32_t part = plan->points / 2, run = 2 * done, angle = plan->turn / plan->points * done;
  for (int32_t j = 0; 4 * j < plan->turn; j += angle, y += 3 * run) {
    const tercel_complex w1 = tercel_root(plan, j), w2 = tercel_root(plan, 2 * j),
                         w3 = tercel_root(plan, 3 * j);
    for (const float* const end = x + run; x != end; x += 2, y += 2) {
      const float *const b = x + part, *const c = b + part, *const d = c + part;
      const tercel_complex even = {x[0] + c[0], x[1] + c[1]}, even_less = {x[0] - c[0], x[1] - c[1]};
      const tercel_complex odd = {b[0] + d[0], b[1] + d[1]}, odd_less = {b[0] - d[0], b[1] - d[1]};
      y[0] = even.re + odd.re;
      y[1] = even.im + odd.im;
      tercel_store_turned(y + run, even_less.re + odd_less.im, even_less.im - odd_less.re, w1);
      tercel_store_turned(y + 2 * run, even.re - odd.re, even.im - odd.im, w2);
      tercel_store_turned(y + 3 * run, even_less.re - odd_less.im, even_less.im + odd_less.re, w3);
    }
  }
}

static void tercel_fft_twos(const tercel_fft_plan* plan, const float* x, float* y, int32_t done) {
  const int32_t part = plan->points, run = 2 * done, angle = plan->turn / plan->points * done;
  for (int32_t j = 0; 2 * j < plan->turn; j += angle, y += run) {
    const tercel_complex w = tercel_root(plan, j);
    for (const float* const end = x + run; x != end; x += 2, y += 2) {
      const tercel_complex a = {x[0], x[1]}, b = {x[part], x[part + 1]};
      y[0] = a.re + b.re;
      y[1] = a.im + b.im;
      tercel_store_turned(y + run, a.re - b.re, a.im - b.im, w);
    }
  }
}

static void tercel_fft_any(const tercel_fft_plan* plan, const float* x, float* y, int32_t done,
                           int32_t radix) {
  const int32_t part = 2 * plan->points / radix, run = 2 * done, angle = plan->turn / plan->points * done;
  for (int32_t j = 0; radix * j < plan->turn; j += angle, x += run) {
    for (int32_t k = 0; k < radix; ++k, y += run) {
      int32_t root = j * k;
      for (int32_t i = 0; i < run; ++i) y[i] = 0.0f;
      for (int32_t term = 0; term < radix; ++term) {
        const tercel_complex w = tercel_root(plan, root);
        const float* const from = x + term * part;
        for (int32_t i = 0; i < run; i += 2) {
          const float re = from[i], im = from[i + 1];
          y[i] = TERCEL_FMA(re, w.re, TERCEL_FMA(-im, w.im, y[i]));
          y[i + 1] = TERCEL_FMA(re, w.im, TERCEL_FMA(im, w.re, y[i + 1]));
        }
        root += plan->turn / radix * k;
        if (root >= plan->turn) root -= plan->turn;
      }
    }
  }
}

// Transforms x, with `other` as room of the same size. Returns the one that holds the result.
static float* tercel_fft(const tercel_fft_plan* plan, float* x, float* other) {
  for (int32_t done = 1, radix; done < plan->points; done *= radix) {
    const int32_t left = plan->points / done;
    float* const y = other;
    if (left % 4 == 0) {
      radix = 4;
      tercel_fft_fours(plan, x, y, done);
    } else if (left % 2 == 0) {
      radix = 2;
      tercel_fft_twos(plan, x, y, done);
    } else {
      for (radix = 3; left % radix != 0;) radix += 2;
      tercel_fft_any(plan, x, y, done, radix);
    }
    other = x;
    x = y;
  }
  return x;
}

#endif
