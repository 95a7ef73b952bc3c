// The dot products of a patch of four pixels. Each weight is unpacked once for all four.
#ifndef TERCEL_DOT_FOUR_C
#define TERCEL_DOT_FOUR_C

#include <stdint.h>

#include "patch.c"

// GCC would otherwise regroup the terms of an unrolled loop, and run out of registers.
#if defined(__GNUC__) && defined(__arm__)
#define TERCEL_KEEP_SUMS(a, b, c, d) __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory")
#else
#define TERCEL_KEEP_SUMS(a, b, c, d) (void)0
#endif

// Writes the sums of `count` filters as [filter, pixel]. Each filter's weights are padded to a multiple of 4.
TERCEL_APART void tercel_dot_four(const tercel_patch* patch, const int8_t* w, const int32_t* bias,
                                  int32_t count, int32_t* sums) {
  const int32_t quads = (patch->depth + 3) / 4;
  const int32_t* const start = patch->start;
  const int32_t* const end = bias + count;
  do {
    int32_t s0 = tercel_flash_int(bias++), s1 = s0, s2 = s0, s3 = s0;
#if defined(TERCEL_HELIUM)
    const int32_t line = (quads + 3) / 4 * 16;
    const int8_t *x0 = (const int8_t*)start, *x1 = x0 + line, *x2 = x1 + line, *x3 = x2 + line;
    const int8_t* const stop = x1;
    do {
      const int8x16_t weights = vldrbq_s8(w);
      s0 = vmladavaq_s8(s0, vldrbq_s8(x0), weights);
      s1 = vmladavaq_s8(s1, vldrbq_s8(x1), weights);
      s2 = vmladavaq_s8(s2, vldrbq_s8(x2), weights);
      s3 = vmladavaq_s8(s3, vldrbq_s8(x3), weights);
      w += 16, x0 += 16, x1 += 16, x2 += 16, x3 += 16;
    } while (x0 != stop);
    w += 4 * quads - line;
#elif defined(TERCEL_DSP)
#define TERCEL_TWO_PIXELS(a, b)                                   \
  "ldm %[x]!, {r2-r5}\n"                                          \
  "smlad " a ", r2, %[even], " a "\n smlad " a ", r3, %[odd], " a \
  "\n"                                                            \
  "smlad " b ", r4, %[even], " b "\n smlad " b ", r5, %[odd], " b "\n"
#define TERCEL_FOUR_PIXELS                                                                               \
  "ldr %[odd], [%[w]], #4\n sxtb16 %[even], %[odd]\n sxtb16 %[odd], %[odd], ror #8\n" TERCEL_TWO_PIXELS( \
      "%[s0]", "%[s1]") TERCEL_TWO_PIXELS("%[s2]", "%[s3]")
    const int32_t* x = start;
    int32_t left = quads, even, odd;
    // clang-format off
    __asm__("subs %[n], #4\n blt 2f\n"
            "1:" TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS
            "subs %[n], #4\n bge 1b\n"
            "2: adds %[n], #4\n beq 4f\n"
            "3:" TERCEL_FOUR_PIXELS "subs %[n], #1\n bne 3b\n"
            "4:"
            : [s0] "+r"(s0), [s1] "+r"(s1), [s2] "+r"(s2), [s3] "+r"(s3), [x] "+r"(x), [w] "+r"(w),
              [n] "+r"(left), [even] "=&r"(even), [odd] "=&r"(odd)
            :
            : "r2", "r3", "r4", "r5", "cc", "memory");
    // clang-format on
#else
    const int8_t* x = (const int8_t*)start;
    const int8_t* const stop = w + 4 * quads;
    do {
#define TERCEL_STEP(k)                                            \
  do {                                                            \
    const int8_t weight = tercel_flash_int8(w + (k));             \
    s0 += x[4 * (k)] * weight, s1 += x[4 * (k) + 1] * weight;     \
    s2 += x[4 * (k) + 2] * weight, s3 += x[4 * (k) + 3] * weight; \
    TERCEL_KEEP_SUMS(s0, s1, s2, s3);                             \
  } while (0)
      TERCEL_STEP(0);
      TERCEL_STEP(1);
      TERCEL_STEP(2);
      TERCEL_STEP(3);
#undef TERCEL_STEP
      x += 16, w += 4;
    } while (w != stop);
#endif
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
    sums += 4;
  } while (bias != end);
}

#endif
