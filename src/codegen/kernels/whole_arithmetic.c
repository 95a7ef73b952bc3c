#ifndef TERCEL_WHOLE_ARITHMETIC_C
#define TERCEL_WHOLE_ARITHMETIC_C

#include "loops.c"
#include "whole_operation.c"

/* y may be a or b. */
static void tercel_whole_arithmetic(const tercel_loops* loops, const void* a, const void* b, void* y,
                                    int operation, tercel_type type) {
  for (int32_t line = 0; line < loops->lines; ++line) {
    const tercel_offsets start = tercel_line_start(loops, line);
    for (int32_t i = 0; i < loops->count; ++i) {
      const int64_t u = tercel_load_whole(a, start.a + i * loops->a_step, type, loops->a_is_constant);
      const int64_t v = tercel_load_whole(b, start.b + i * loops->b_step, type, loops->b_is_constant);
      tercel_store_whole(y, start.y + i * loops->y_step, type, tercel_whole_operation(u, v, operation));
    }
  }
}

#endif
