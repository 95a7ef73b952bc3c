// The dot products of a patch of four pixels. Each weight is unpacked once for all four.
#ifndef TERCEL_DOT_FOUR_C
#define TERCEL_DOT_FOUR_C

#include <stdint.h>

#include "patch.c"

// Writes the sums of `count` filters as [filter, pixel]. Each filter's weights are padded to a multiple of 4.
TERCEL_APART void tercel_dot_four(const tercel_patch* patch, const int8_t* w, const int32_t* bias,
                                  int32_t count, int32_t* sums) {
  const int32_t quads = (patch->depth + 3) / 4;
  const int32_t* const start = patch->start;
#if defined(TERCEL_DSP) && !defined(TERCEL_HELIUM)
  uintptr_t job[] = {(uintptr_t)start, (uintptr_t)bias, (uintptr_t)(quads - 4), (uintptr_t)sums,
                     (uintptr_t)(sums + 4 * count)};
  register const int8_t* r1 __asm__("r1") = w;
  register uintptr_t* r12 __asm__("r12") = job;
  // clang-format off
#define TERCEL_TWO_PIXELS(a, b)                                                  \
  "ldm r0!, {r2-r5}\n smlad " a ", r2, r6, " a "\n smlad " a ", r3, r7, " a "\n" \
  "smlad " b ", r4, r6, " b "\n smlad " b ", r5, r7, " b "\n"
#define TERCEL_FOUR_PIXELS                                      \
  "ldr r7, [r1], #4\n sxtb16 r6, r7\n sxtb16 r7, r7, ror #8\n"  \
  TERCEL_TWO_PIXELS("r8", "r9") TERCEL_TWO_PIXELS("r10", "r11")
  // Four quads a turn, and then one. lr has those that are left, less 4.
  __asm__ volatile(TERCEL_TAKE_REGISTERS
                   "0: ldm r12, {r0, r2, lr}\n ldr r8, [r2], #4\n str r2, [r12, #4]\n"
                   "mov r9, r8\n mov r10, r8\n mov r11, r8\n cmp lr, #0\n blt 2f\n"
                   "1:" TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS TERCEL_FOUR_PIXELS
                   "subs lr, #4\n bge 1b\n"
                   "2: adds lr, #4\n beq 4f\n"
                   "3:" TERCEL_FOUR_PIXELS "subs lr, #1\n bne 3b\n"
                   "4:" TERCEL_STORE_SUMS "bne 0b\n" TERCEL_GIVE_REGISTERS
                   : "+r"(r1) : "r"(r12) : "r0", "r2", "r3", "cc", "memory");
  // clang-format on
#else
  const int32_t* const end = bias + count;
  do {
    int32_t s0 = tercel_flash_int(bias++), s1 = s0, s2 = s0, s3 = s0;
#ifdef TERCEL_HELIUM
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
#else
    const int8_t* x = (const int8_t*)start;
#define TERCEL_STEP(k)                                            \
  do {                                                            \
    const int8_t weight = tercel_flash_int8(w + (k));             \
    s0 += x[4 * (k)] * weight, s1 += x[4 * (k) + 1] * weight;     \
    s2 += x[4 * (k) + 2] * weight, s3 += x[4 * (k) + 3] * weight; \
    TERCEL_KEEP_SUMS(s0, s1, s2, s3);                             \
  } while (0)
#define TERCEL_STEPS(k)   \
  do {                    \
    TERCEL_STEP(k);       \
    TERCEL_STEP((k) + 1); \
    TERCEL_STEP((k) + 2); \
    TERCEL_STEP((k) + 3); \
  } while (0)
    for (const int8_t* const stop = w + quads / 2 * 8; w != stop; x += 32, w += 8) {
      TERCEL_STEPS(0);
      TERCEL_STEPS(4);
    }
    if (quads & 1) {
      TERCEL_STEPS(0);
      w += 4;
    }
#endif
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
    sums += 4;
  } while (bias != end);
#endif
}

#endif
