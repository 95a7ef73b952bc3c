#ifndef TERCEL_BATCHED_MATMUL_C
#define TERCEL_BATCHED_MATMUL_C

#include "loops.c"
#include "sum.c"

/* [rows, depth] by [depth, columns], four columns at a time. */
static void tercel_matrix_product(const tercel_loops* loops, const float* a, const float* b, float* y,
                                  int32_t rows, int32_t depth, int32_t columns) {
  for (; rows > 0; --rows, a += depth) {
    int32_t column = 0;
    for (; column + 4 <= columns; column += 4, y += 4) {
      tercel_sum s0 = 0.0f, s1 = 0.0f, s2 = 0.0f, s3 = 0.0f;
      for (int32_t k = 0; k < depth; ++k) {
        const float* row = b + k * columns + column;
        const float factor = TERCEL_A(a + k);
        s0 = TERCEL_ADD_PRODUCT(s0, factor, TERCEL_B(row));
        s1 = TERCEL_ADD_PRODUCT(s1, factor, TERCEL_B(row + 1));
        s2 = TERCEL_ADD_PRODUCT(s2, factor, TERCEL_B(row + 2));
        s3 = TERCEL_ADD_PRODUCT(s3, factor, TERCEL_B(row + 3));
      }
      y[0] = s0;
      y[1] = s1;
      y[2] = s2;
      y[3] = s3;
    }
    for (; column < columns; ++column) {
      tercel_sum sum = 0.0f;
      for (int32_t k = 0; k < depth; ++k)
        sum = TERCEL_ADD_PRODUCT(sum, TERCEL_A(a + k), TERCEL_B(b + k * columns + column));
      *y++ = sum;
    }
  }
}

/* `loops` steps through the matrices of the batch. */
static void tercel_batched_matmul(const tercel_loops* loops, const float* a, const float* b, float* y,
                                  int32_t rows, int32_t depth, int32_t columns) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      tercel_matrix_product(loops, a + start.a + i * loops->a_step, b + start.b + i * loops->b_step,
                            y + start.y + i * loops->y_step, rows, depth, columns);
    }
  }
}

#endif
