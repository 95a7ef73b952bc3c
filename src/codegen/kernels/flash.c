// Where constants lie, and how they are read. An AVR has separate instructions for its flash, and an ESP8266
// reads only whole words of it. Both would otherwise copy all constants to RAM.
//
// A kernel reads whatever its settings point to through these functions. Its settings themselves, and any
// constant that it takes as an ordinary array, are staged: on those two, they are copied to the stack.
#ifndef TERCEL_FLASH_C
#define TERCEL_FLASH_C

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Firmware is often built with -Os, which would otherwise call these functions and pass values in memory.
#if defined(__GNUC__) && !defined(__AVR__)
#define TERCEL_INLINE static inline __attribute__((always_inline, unused))
#elif defined(__GNUC__)
#define TERCEL_INLINE static inline __attribute__((unused))
#else
#define TERCEL_INLINE static inline
#endif

// For a function whose loop needs all the registers.
#ifdef __GNUC__
#define TERCEL_APART static __attribute__((noinline, unused))
#define TERCEL_ALIGNED __attribute__((aligned(4)))
#else
#define TERCEL_APART static
#define TERCEL_ALIGNED
#endif

#if defined(__AVR__)
#include <avr/pgmspace.h>
#define TERCEL_SEPARATE_FLASH PROGMEM
TERCEL_INLINE uint8_t tercel_flash_byte(const void* at) { return pgm_read_byte(at); }
TERCEL_INLINE int32_t tercel_flash_int(const int32_t* at) { return (int32_t)pgm_read_dword(at); }
TERCEL_INLINE float tercel_flash_float(const float* at) { return pgm_read_float(at); }
#elif defined(ESP8266) || defined(__XTENSA_CALL0_ABI__)
#define TERCEL_SEPARATE_FLASH __attribute__((section(".irom.text")))
TERCEL_INLINE uint8_t tercel_flash_byte(const void* at) {
  const uintptr_t address = (uintptr_t)at;
  return (uint8_t)(*(const volatile uint32_t*)(address & ~(uintptr_t)3) >> address % 4 * 8);
}
TERCEL_INLINE int32_t tercel_flash_int(const int32_t* at) { return *(const volatile int32_t*)at; }
TERCEL_INLINE float tercel_flash_float(const float* at) { return *(const volatile float*)at; }
#else
TERCEL_INLINE uint8_t tercel_flash_byte(const void* at) { return *(const uint8_t*)at; }
TERCEL_INLINE int32_t tercel_flash_int(const int32_t* at) { return *at; }
TERCEL_INLINE float tercel_flash_float(const float* at) { return *at; }
#endif

TERCEL_INLINE int8_t tercel_flash_int8(const int8_t* at) { return (int8_t)tercel_flash_byte(at); }

#ifdef TERCEL_SEPARATE_FLASH
TERCEL_APART void* tercel_flash_copy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((uint8_t*)to)[i] = tercel_flash_byte((const uint8_t*)from + i);
  return to;
}
#define TERCEL_STAGE(bytes) uint64_t stage[(bytes) / 8]
#define TERCEL_STAGED(type, from, count, offset) \
  ((const type*)tercel_flash_copy(stage + (offset) / 8, from, (count) * sizeof(type)))
#else
TERCEL_INLINE void* tercel_flash_copy(void* to, const void* from, size_t bytes) {
  return memcpy(to, from, bytes);
}
#define TERCEL_STAGE(bytes)
#define TERCEL_STAGED(type, from, count, offset) (from)
#endif

// For an array that may or may not be a constant.
TERCEL_INLINE float tercel_either_float(const float* at, int32_t is_constant) {
  return is_constant ? tercel_flash_float(at) : *at;
}

// Define TERCEL_FLASH to put the constants in a section of your own.
#if !defined(TERCEL_FLASH) && defined(TERCEL_SEPARATE_FLASH)
#define TERCEL_FLASH TERCEL_SEPARATE_FLASH
#elif !defined(TERCEL_FLASH)
#define TERCEL_FLASH
#endif

#endif
