// What the convolutions share: a walk over the output by four pixels, and the way from sums to the result.
//
// Each axis is cut into spans of outputs whose windows have the same taps on the input. So the loops over
// taps test no bounds, padding is never read, and a transposed convolution is just another list of spans.
#ifndef TERCEL_TILE_C
#define TERCEL_TILE_C

#include <stdint.h>

#include "four.c"
#include "larger.c"

// A span's numbers. Its first output's first tap is at INPUT in the image and at WEIGHTS in a block of
// weights. A tap reads RUN adjacent floats.
enum {
  TERCEL_SPAN_FIRST,
  TERCEL_SPAN_OUTPUTS,
  TERCEL_SPAN_INPUT,
  TERCEL_SPAN_WEIGHTS,
  TERCEL_SPAN_TAPS,
  TERCEL_SPAN_RUN,
  TERCEL_SPAN_SIZE
};

enum { TERCEL_NO_POOL, TERCEL_MAX_POOL, TERCEL_AVERAGE_POOL };

// Distances are in floats.
typedef struct {
  // For each four filters of a group: their biases, and their weights in the order in which they are read.
  // They are floats, or the words of narrow.c.
  const void* weights;
  int32_t block_size;
  // For each axis: its spans; how far apart a span's outputs are, in pixels and in the input; and how far
  // apart the taps are, in the input and in the weights.
  const int32_t* rows;
  int32_t row_spans, row_step, row_input, row_tap_input, row_tap_weights;
  const int32_t* columns;
  int32_t column_spans, column_step, column_input, column_tap_input, column_tap_weights;
  int32_t images, input_size, channels, groups;
  // The result before it is pooled.
  int32_t result_size, width, filters;
  int32_t ending;
  float low, high;
  // A pool's windows lie side by side. The output starts as `pool_start` and takes in each result.
  int32_t pool, pool_height, pool_width, output_size, output_width;
  float pool_start, pool_scale;
} tercel_conv_layer;

typedef struct {
  // The spans that the walk is in, and its next pixel within them.
  const int32_t *row, *column;
  int32_t down, across;
  // Up to four pixels, and where each is in the input, the residual and the output.
  int32_t count, input[4], residual[4], output[4];
} tercel_tile;

// Sets the 16 sums of a tile's pixels for one block of filters. Only narrow weights have a `format`.
typedef void (*tercel_tile_sums)(const tercel_conv_layer* layer, const tercel_tile* tile, const float* x,
                                 const void* block, int format, float* sums);

// Where the tile's first tap is among a block's weights.
TERCEL_INLINE int32_t tercel_first_weight(const tercel_tile* tile) {
  return tercel_flash_int(tile->row + TERCEL_SPAN_WEIGHTS) +
         tercel_flash_int(tile->column + TERCEL_SPAN_WEIGHTS);
}

static void tercel_start_output(const tercel_conv_layer* layer, float* y) {
  const float start = layer->pool_start;
  float* const end = y + layer->output_size;
  if (layer->pool == TERCEL_NO_POOL) return;
  while (y != end) *y++ = start;
}

TERCEL_INLINE void tercel_start_walk(const tercel_conv_layer* layer, tercel_tile* tile) {
  tile->row = layer->rows;
  tile->column = layer->columns;
  tile->down = tile->across = 0;
}

// Returns 0 after the last tile of an image. A short tile repeats its first input.
static int tercel_next_tile(const tercel_conv_layer* layer, tercel_tile* tile) {
  int32_t down = tile->down, across = tile->across, i = 0;
  if (down == tercel_flash_int(tile->row + TERCEL_SPAN_OUTPUTS)) {
    down = 0;
    tile->column += TERCEL_SPAN_SIZE;
    if (tile->column == layer->columns + layer->column_spans * TERCEL_SPAN_SIZE) {
      tile->column = layer->columns;
      tile->row += TERCEL_SPAN_SIZE;
      if (tile->row == layer->rows + layer->row_spans * TERCEL_SPAN_SIZE) return 0;
    }
  }
  do {
    const int32_t row = tercel_flash_int(tile->row + TERCEL_SPAN_FIRST) + down * layer->row_step;
    const int32_t input = tercel_flash_int(tile->row + TERCEL_SPAN_INPUT) +
                          tercel_flash_int(tile->column + TERCEL_SPAN_INPUT) + down * layer->row_input;
    const int32_t result_line = row * layer->width;
    const int32_t output_line = row / layer->pool_height * layer->output_width;
    const int32_t first = tercel_flash_int(tile->column + TERCEL_SPAN_FIRST),
                  outputs = tercel_flash_int(tile->column + TERCEL_SPAN_OUTPUTS);
    do {
      const int32_t column = first + across * layer->column_step;
      const int32_t filters = layer->filters;
      tile->input[i] = input + across * layer->column_input;
      tile->residual[i] = (result_line + column) * filters;
      tile->output[i] = (output_line + column / layer->pool_width) * filters;
      ++i;
    } while (++across < outputs && i < 4);
    if (across < outputs) break;
    across = 0;
  } while (++down < tercel_flash_int(tile->row + TERCEL_SPAN_OUTPUTS) && i < 4);
  tile->down = down;
  tile->across = across;
  for (tile->count = i; i < 4; ++i) tile->input[i] = tile->input[0];
  return 1;
}

// Adds the residual to the sums of the filters from `filter` on, clamps them, and stores or pools them.
static void tercel_finish_tile(const tercel_conv_layer* layer, const tercel_tile* tile, const float* sums,
                               int32_t filter, int32_t count, const float* residual, float* y) {
  const float low = layer->low, high = layer->high;
  const int32_t ending = layer->ending, pool = layer->pool;
  int32_t i;
  for (i = 0; i < tile->count; ++i, sums += 4) {
    float* const out = y + filter + tile->output[i];
    tercel_four v = tercel_load_four(sums);
    if (residual)
      v = tercel_add_four(v, tercel_load_some(residual + filter + tile->residual[i], count,
                                              ending & TERCEL_CONSTANT_RESIDUAL));
    if (ending & TERCEL_HAS_LOW) v = tercel_at_least(v, low);
    if (ending & TERCEL_HAS_HIGH) v = tercel_at_most(v, high);
    if (pool == TERCEL_MAX_POOL) {
      const tercel_four best = tercel_load_some(out, count, 0);
      v.a = tercel_larger(best.a, v.a);
      v.b = tercel_larger(best.b, v.b);
      v.c = tercel_larger(best.c, v.c);
      v.d = tercel_larger(best.d, v.d);
    } else if (pool == TERCEL_AVERAGE_POOL) {
      v = tercel_add_scaled(tercel_load_some(out, count, 0), layer->pool_scale, v);
    }
    tercel_store_some(out, v, count);
  }
}

#endif
