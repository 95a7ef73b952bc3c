// The dot products of a patch of one pixel.
#ifndef TERCEL_DOT_ONE_C
#define TERCEL_DOT_ONE_C

#include <stdint.h>

#include "patch.c"

#if defined(TERCEL_DSP) && !defined(TERCEL_HELIUM)
TERCEL_APART void tercel_dot_pairs(const tercel_patch* patch, const int8_t* w, int32_t stride, int32_t* sums,
                                   const int32_t* end) {
  uintptr_t job[] = {(uintptr_t)patch->start, (uintptr_t)w,
                     (uintptr_t)stride,       (uintptr_t)((patch->depth + 3) / 4 - 8),
                     (uintptr_t)sums,         (uintptr_t)end};
  register uintptr_t* r12 __asm__("r12") = job;
  // clang-format off
#define TERCEL_QUAD(s, w, even, odd) \
  "sxtb16 r1, " w "\n smlad " s ", r1, " even ", " s "\n sxtb16 r1, " w ", ror #8\n smlad " s ", r1, " odd ", " s "\n"
#define TERCEL_TWO_QUADS(s, w) \
  "ldrd r6, r7, [" w "], #8\n" TERCEL_QUAD(s, "r6", "r2", "r3") TERCEL_QUAD(s, "r7", "r4", "r5")
#define TERCEL_TWO_FILTERS "ldm r0!, {r2-r5}\n" TERCEL_TWO_QUADS("r8", "r10") TERCEL_TWO_QUADS("r9", "r11")
  // Eight quads a turn, and then one. lr has those that are left, less 8.
  __asm__ volatile(TERCEL_TAKE_REGISTERS
                   "0: ldm r12, {r0, r10, r11, lr}\n add r1, r10, r11, lsl #1\n str r1, [r12, #4]\n add r11, r10\n"
                   "ldr r4, [r12, #16]\n ldrd r8, r9, [r4]\n cmp lr, #0\n blt 2f\n"
                   "1:" TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS
                   "subs lr, #8\n bge 1b\n"
                   "2: adds lr, #8\n beq 4f\n"
                   "3: ldm r0!, {r2, r3}\n"
                   "ldr r6, [r10], #4\n" TERCEL_QUAD("r8", "r6", "r2", "r3")
                   "ldr r6, [r11], #4\n" TERCEL_QUAD("r9", "r6", "r2", "r3")
                   "subs lr, #1\n bne 3b\n"
                   "4: ldrd r4, r5, [r12, #16]\n stm r4!, {r8, r9}\n str r4, [r12, #16]\n cmp r4, r5\n bne 0b\n"
                   TERCEL_GIVE_REGISTERS
                   : : "r"(r12) : "r0", "r1", "r2", "r3", "cc", "memory");
  // clang-format on
}
#endif

// Adds to the sums of `count` filters, whose weights are `stride` apart.
TERCEL_APART void tercel_dot_one(const tercel_patch* patch, const int8_t* w, int32_t stride, int32_t count,
                                 int32_t* sums) {
  const int32_t* const end = sums + count;
#if defined(TERCEL_HELIUM)
  const int8_t* const start = (const int8_t*)patch->start;
  const int8_t* const stop = start + ((patch->depth + 15) & ~15);
  for (; end - sums >= 4; sums += 4, w += 4 * stride) {
    int32_t s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
    const int8_t *x = start, *w0 = w, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride;
    for (; x != stop; x += 16, w0 += 16, w1 += 16, w2 += 16, w3 += 16) {
      const int8x16_t inputs = vldrbq_s8(x);
      s0 = vmladavaq_s8(s0, inputs, vldrbq_s8(w0));
      s1 = vmladavaq_s8(s1, inputs, vldrbq_s8(w1));
      s2 = vmladavaq_s8(s2, inputs, vldrbq_s8(w2));
      s3 = vmladavaq_s8(s3, inputs, vldrbq_s8(w3));
    }
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
  }
  for (; sums != end; ++sums, w += stride) {
    for (const int8_t* x = start; x != stop; x += 16)
      *sums = vmladavaq_s8(*sums, vldrbq_s8(x), vldrbq_s8(w + (x - start)));
  }
#elif defined(TERCEL_DSP)
  if (count > 1) tercel_dot_pairs(patch, w, stride, sums, end - count % 2);
  if (count % 2 != 0) {
    // An odd filter at the end is its own neighbour.
    int32_t pair[] = {end[-1], 0};
    tercel_dot_pairs(patch, w + (count - 1) * stride, 0, pair, pair + 2);
    sums[count - 1] = pair[0];
  }
#elif defined(__GNUC__) && defined(__thumb__) && !defined(__thumb2__)
  // A Cortex-M0 has eight registers to compute in, and loads a signed byte only by an index.
  const int32_t depth = (patch->depth + 3) / 4 * 4;
  const int8_t* const x = (const int8_t*)patch->start + depth;
  for (w += depth; sums < end; sums += 2, w += 2 * stride) {
    const int8_t* const next = sums + 1 == end ? w : w + stride;
    int32_t s0 = 0, s1 = 0, k = -depth;
    do {
#define TERCEL_TWO_PRODUCTS()                           \
  do {                                                  \
    s0 += x[k] * w[k], s1 += x[k] * next[k], ++k;       \
    __asm__ volatile("" : "+l"(k), "+l"(s0), "+l"(s1)); \
  } while (0)
      TERCEL_TWO_PRODUCTS();
      TERCEL_TWO_PRODUCTS();
      TERCEL_TWO_PRODUCTS();
      TERCEL_TWO_PRODUCTS();
    } while (k != 0);
    sums[0] += s0;
    if (sums + 1 == end) return;
    sums[1] += s1;
  }
#else
  const int8_t* const start = (const int8_t*)patch->start;
  const int32_t depth = (patch->depth + 3) / 4 * 4;
  for (; end - sums >= 4; sums += 4, w += 4 * stride) {
    const int8_t *x = start, *w0 = w, *w1 = w0 + stride, *w2 = w1 + stride, *w3 = w2 + stride;
    int32_t s0 = sums[0], s1 = sums[1], s2 = sums[2], s3 = sums[3];
    do {
#define TERCEL_FOUR_FILTERS(k)                                                            \
  do {                                                                                    \
    const int8_t input = x[k];                                                            \
    s0 += input * tercel_flash_int8(w0 + (k)), s1 += input * tercel_flash_int8(w1 + (k)); \
    s2 += input * tercel_flash_int8(w2 + (k)), s3 += input * tercel_flash_int8(w3 + (k)); \
    TERCEL_KEEP_SUMS(s0, s1, s2, s3);                                                     \
  } while (0)
      TERCEL_FOUR_FILTERS(0);
      TERCEL_FOUR_FILTERS(1);
      TERCEL_FOUR_FILTERS(2);
      TERCEL_FOUR_FILTERS(3);
      x += 4, w0 += 4, w1 += 4, w2 += 4, w3 += 4;
    } while (x != start + depth);
    sums[0] = s0, sums[1] = s1, sums[2] = s2, sums[3] = s3;
  }
  for (; sums != end; ++sums, w += stride) {
    int32_t sum = *sums;
    for (int32_t k = 0; k < depth; ++k) sum += start[k] * tercel_flash_int8(w + k);
    *sums = sum;
  }
#endif
}

#endif
