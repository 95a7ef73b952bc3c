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
#define TERCEL_QUAD(w, even, odd) \
  "sxtb16 %[t], " w               \
  "\n"                            \
  "smlad %[s], %[t], " even       \
  ", %[s]\n"                      \
  "sxtb16 %[t], " w               \
  ", ror #8\n"                    \
  "smlad %[s], %[t], " odd ", %[s]\n"
#define TERCEL_TWO_QUADS                                                               \
  "ldrd %[u], %[v], [%[w]], #8\n ldm %[x]!, {r2-r5}\n" TERCEL_QUAD("%[u]", "r2", "r3") \
      TERCEL_QUAD("%[v]", "r4", "r5")
  const int32_t quads = (patch->depth + 3) / 4;
  for (; sums != end; ++sums, w += stride - 4 * quads) {
    const int32_t* x = patch->start;
    int32_t left = quads, t, u, v;
    // clang-format off
    __asm__("subs %[n], #8\n blt 2f\n"
            "1:" TERCEL_TWO_QUADS TERCEL_TWO_QUADS TERCEL_TWO_QUADS TERCEL_TWO_QUADS "subs %[n], #8\n bge 1b\n"
            "2: adds %[n], #8\n beq 4f\n"
            "3: ldr %[u], [%[w]], #4\n ldm %[x]!, {r2, r3}\n" TERCEL_QUAD("%[u]", "r2", "r3")
            "subs %[n], #1\n bne 3b\n"
            "4:"
            : [s] "+r"(*sums), [x] "+r"(x), [w] "+r"(w), [n] "+r"(left), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
            :
            : "r2", "r3", "r4", "r5", "cc", "memory");
    // clang-format on
  }
#else
  const int8_t* const stop = (const int8_t*)patch->start + (patch->depth + 3) / 4 * 4;
  for (; sums != end; sums += 2, w += 2 * stride) {
    const int is_last = sums + 1 == end;
    const int8_t *x = (const int8_t*)patch->start, *w0 = w, *w1 = is_last ? w : w + stride;
    int32_t s0 = 0, s1 = 0;
#define TERCEL_STEP(k) (s0 += x[k] * tercel_flash_int8(w0 + (k)), s1 += x[k] * tercel_flash_int8(w1 + (k)))
    for (; x != stop; x += 4, w0 += 4, w1 += 4)
      TERCEL_STEP(0), TERCEL_STEP(1), TERCEL_STEP(2), TERCEL_STEP(3);
#undef TERCEL_STEP
    sums[0] += s0;
    if (is_last) return;
    sums[1] += s1;
  }
#endif
}

#endif
