// The dot products of a patch of one pixel.
#ifndef TERCEL_DOT_ONE_C
#define TERCEL_DOT_ONE_C

#include <stdint.h>

#include "patch.c"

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
  // clang-format off
#define TERCEL_QUAD(s, w, even, odd) \
  "sxtb16 %[t], " w "\n smlad " s ", %[t], " even ", " s "\n sxtb16 %[t], " w ", ror #8\n smlad " s ", %[t], " odd ", " s "\n"
#define TERCEL_TWO_QUADS(s, w) \
  "ldrd %[u], %[v], [" w "], #8\n" TERCEL_QUAD(s, "%[u]", "r2", "r3") TERCEL_QUAD(s, "%[v]", "r4", "r5")
#define TERCEL_TWO_FILTERS "ldm %[x]!, {r2-r5}\n" TERCEL_TWO_QUADS("%[s0]", "%[w0]") TERCEL_TWO_QUADS("%[s1]", "%[w1]")
  const int32_t quads = (patch->depth + 3) / 4;
  for (; sums < end; sums += 2, w += 2 * stride) {
    // An odd filter at the end is its own neighbour.
    const int32_t* x = patch->start;
    const int8_t *w0 = w, *w1 = sums + 1 == end ? w : w + stride;
    int32_t s0 = 0, s1 = 0, left = quads, t, u, v;
    __asm__("subs %[n], #8\n blt 2f\n"
            "1:" TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS TERCEL_TWO_FILTERS
            "subs %[n], #8\n bge 1b\n"
            "2: adds %[n], #8\n beq 4f\n"
            "3: ldm %[x]!, {r2, r3}\n"
            "ldr %[u], [%[w0]], #4\n" TERCEL_QUAD("%[s0]", "%[u]", "r2", "r3")
            "ldr %[u], [%[w1]], #4\n" TERCEL_QUAD("%[s1]", "%[u]", "r2", "r3")
            "subs %[n], #1\n bne 3b\n"
            "4:"
            : [s0] "+&r"(s0), [s1] "+&r"(s1), [x] "+&r"(x), [w0] "+&r"(w0), [w1] "+&r"(w1), [n] "+&r"(left),
              [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
            :
            : "r2", "r3", "r4", "r5", "cc", "memory");
    // clang-format on
    sums[0] += s0;
    if (sums + 1 == end) return;
    sums[1] += s1;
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
