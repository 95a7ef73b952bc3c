// A patch has the inputs of 1 or 4 pixels, less 128, in the order in which the dot products read them:
//
//   Helium     [pixel, depth] bytes, with zeros up to a multiple of 16
//   DSP        [depth / 4, pixel, 4] halves, in the order 0 2 1 3 in which SXTB16 unpacks four weights
//   portable   [depth, pixel] bytes
#ifndef TERCEL_PATCH_C
#define TERCEL_PATCH_C

#include <stdint.h>
#include <string.h>

#include "fixed_point.c"

typedef struct {
  int32_t* start;
  int32_t pixels, depth;
} tercel_patch;

// Once before the patch is used. The dot products read a little beyond its depth.
TERCEL_INLINE void tercel_clear_patch(const tercel_patch* patch) {
#if defined(TERCEL_HELIUM)
  for (int32_t pixel = 1; pixel <= patch->pixels; ++pixel)
    vstrwq_s32(patch->start + (patch->depth + 15) / 16 * 4 * pixel - 4, vdupq_n_s32(0));
#elif defined(TERCEL_DSP)
  (void)patch;
#else
  memset(patch->start, 0, (size_t)((patch->depth + 3) / 4 * 4 * patch->pixels));
#endif
}

#if defined(TERCEL_DSP) && !defined(TERCEL_HELIUM)
typedef int16_t __attribute__((may_alias)) tercel_half;

TERCEL_INLINE void tercel_put_byte(int32_t* quad, int32_t k, int32_t byte) {
  ((tercel_half*)quad)[(k & 1) * 2 + (k >> 1)] = (int16_t)(byte - 128);
}
#endif

// Gives a pixel `count` inputs from position `k` on.
TERCEL_INLINE void tercel_put(const tercel_patch* patch, int32_t pixel, int32_t k, const uint8_t* from,
                              int32_t count) {
#if defined(TERCEL_HELIUM)
  uint8_t* to = (uint8_t*)patch->start + pixel * ((patch->depth + 15) & ~15) + k;
  const uint8x16_t signs = vdupq_n_u8(0x80);
  for (; count >= 16; count -= 16, from += 16, to += 16) vstrbq_u8(to, veorq_u8(vldrbq_u8(from), signs));
  if (count == 0) return;
  const mve_pred16_t lanes = vctp8q((uint32_t)count);
  vstrbq_p_u8(to, veorq_u8(vldrbq_z_u8(from, lanes), signs), lanes);
#elif defined(TERCEL_DSP)
  const int32_t step = 2 * patch->pixels;
  int32_t* to = patch->start + (k >> 2) * step + 2 * pixel;
  if ((k &= 3) != 0) {
    for (; k < 4 && count > 0; ++k, --count) tercel_put_byte(to, k, *from++);
    to += step;
  }
  for (const uint8_t* const end = from + (count & ~3); from != end; from += 4, to += step) {
    const uint32_t quad = tercel_load_quad(from);
    to[0] = (int32_t)tercel_even_bytes(0xFF80FF80u, quad);
    to[1] = (int32_t)tercel_odd_bytes(0xFF80FF80u, quad);
  }
  for (k = 0; k < (count & 3); ++k) tercel_put_byte(to, k, from[k]);
#else
  const int32_t step = patch->pixels;
  int8_t* const to = (int8_t*)patch->start + pixel;
  k *= step;
  for (const uint8_t* const end = from + count; from != end; k += step) to[k] = (int8_t)(*from++ - 128);
#endif
}

// Gives all of a pixel's inputs one value.
TERCEL_INLINE void tercel_fill(const tercel_patch* patch, int32_t pixel, int32_t byte) {
  const int32_t depth = patch->depth;
#if defined(TERCEL_HELIUM)
  int8_t* to = (int8_t*)patch->start + pixel * ((depth + 15) & ~15);
  for (int32_t left = depth; left > 0; left -= 16, to += 16)
    vstrbq_p_s8(to, vdupq_n_s8((int8_t)(byte - 128)), vctp8q((uint32_t)left));
#elif defined(TERCEL_DSP)
  const int32_t halves = (int32_t)((uint16_t)(byte - 128) * 0x10001u), step = 2 * patch->pixels;
  int32_t* to = patch->start + 2 * pixel;
  for (int32_t k = 0; k < depth; k += 4, to += step) to[0] = to[1] = halves;
#else
  const int32_t step = patch->pixels;
  for (int32_t k = 0; k < depth * step; k += step) ((int8_t*)patch->start)[k + pixel] = (int8_t)(byte - 128);
#endif
}

#endif
