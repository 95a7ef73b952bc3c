// `tercel_dense` for weights of 8 or 16 bits, which it widens as it reads them.
#ifndef TERCEL_NARROW_DENSE_C
#define TERCEL_NARROW_DENSE_C

#include <stdint.h>

#include "dense_layer.c"
#include "narrow.c"

static void tercel_narrow_dense(const tercel_dense_layer* layer, const float* x, const float* residual,
                                float* y, int format) {
  const float* const x_end = x + layer->depth;
  const int32_t* w = (const int32_t*)layer->weights;
  for (int32_t column = 0; column < layer->columns; column += 4) {
    const int32_t* const block = w;
    const int32_t zero_points = tercel_narrow_zero_points(block, format), left = layer->columns - column;
    tercel_four sums = {0, 0, 0, 0};
    w = tercel_narrow_weights(block, format);
    for (const float* in = x; in != x_end; ++in, w += tercel_words_of_four(format)) {
      sums = tercel_add_scaled(sums, *in, tercel_widen_four(w, format, zero_points));
    }
    sums = tercel_scale_sums(sums, block);
    if (residual)
      sums = tercel_add_four(
          sums, tercel_load_some(residual + column, left, layer->ending & TERCEL_CONSTANT_RESIDUAL));
    tercel_store_some(y + column, tercel_dense_clamp(layer, sums), left);
  }
}

#endif
