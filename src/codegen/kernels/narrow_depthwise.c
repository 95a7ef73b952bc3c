// `tercel_depthwise` for weights of 8 or 16 bits, which it widens as it reads them.
#ifndef TERCEL_NARROW_DEPTHWISE_C
#define TERCEL_NARROW_DEPTHWISE_C

#include <stdint.h>

#include "depthwise_walk.c"
#include "narrow.c"

static void tercel_narrow_depthwise_sums(const tercel_conv_layer* layer, const tercel_tile* tile,
                                         const float* x, const void* block, int format, float* sums) {
  const int32_t words = tercel_words_of_four(format);
  const int32_t* const first = tercel_narrow_weights(block, format) + tercel_first_weight(tile) / 4 * words;
  const int32_t zero_points = tercel_narrow_zero_points(block, format);
  const int32_t taps = tercel_flash_int(tile->column + TERCEL_SPAN_TAPS), step = layer->column_tap_input;
  tercel_four s0 = {0, 0, 0, 0}, s1 = s0, s2 = s0, s3 = s0;
  int32_t i;
  for (i = 0; i < tercel_flash_int(tile->row + TERCEL_SPAN_TAPS); ++i) {
    const int32_t* w = first + i * layer->row_tap_weights / 4 * words;
    const int32_t* const end = w + words * taps;
    int32_t tap = i * layer->row_tap_input;
    for (; w != end; w += words, tap += step) {
      const tercel_four weights = tercel_widen_four(w, format, zero_points);
      s0 = tercel_add_products(s0, x + (tap + tile->input[0]), weights);
      s1 = tercel_add_products(s1, x + (tap + tile->input[1]), weights);
      s2 = tercel_add_products(s2, x + (tap + tile->input[2]), weights);
      s3 = tercel_add_products(s3, x + (tap + tile->input[3]), weights);
    }
  }
  tercel_store_four(sums, tercel_scale_sums(s0, block));
  tercel_store_four(sums + 4, tercel_scale_sums(s1, block));
  tercel_store_four(sums + 8, tercel_scale_sums(s2, block));
  tercel_store_four(sums + 12, tercel_scale_sums(s3, block));
}

static void tercel_narrow_depthwise(const tercel_conv_layer* layer, const float* x, const float* residual,
                                    float* y, float* spare, int format) {
  tercel_depthwise_walk(layer, x, residual, y, spare, tercel_narrow_depthwise_sums, format);
}

#endif
