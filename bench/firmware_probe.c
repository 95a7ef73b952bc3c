// Measures one call of net_run on the emulated board: from input.bin to output.bin, with the figures as JSON.
// Usage: build with -DOUTPUT_SIZE=N, and run under QEMU's -icount, where each instruction takes the same
// time.
#include <stdint.h>
#include <stdio.h>

#define TIMER ((volatile struct Timer*)0x40000000)
#define TIMER_ENABLE 1u
#define TIMER_FLAG_WRAP 8u
#define MAX_ELEMENTS 16384
#define PAINTED_WORDS (256 * 1024)
#define PAINT 0xC5A3E197u
#define CALIBRATION_TURNS 5000000u

struct Timer {
  uint32_t control, value, reload, wrapped;
};

void net_run(const float* input, float* output);

static float input[MAX_ELEMENTS], output[MAX_ELEMENTS];

static void start_timer(void) {
  TIMER->reload = UINT32_MAX;
  TIMER->control = TIMER_ENABLE | TIMER_FLAG_WRAP;
}

// Each turn is two instructions.
__attribute__((noinline)) static uint32_t time_loop(uint32_t turns) {
  const uint32_t start = TIMER->value;
  __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
  return start - TIMER->value;
}

// The stack is painted first, and the deepest word that has changed shows how much of it was used.
__attribute__((noinline)) static uint32_t time_inference(uint32_t* stack_bytes) {
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  volatile uint32_t* deepest = top - PAINTED_WORDS;
  for (volatile uint32_t* word = deepest; word < top; ++word) *word = PAINT;

  const uint32_t start = TIMER->value;
  net_run(input, output);
  const uint32_t ticks = start - TIMER->value;

  while (deepest < top && *deepest == PAINT) ++deepest;
  *stack_bytes = (uint32_t)(top - deepest) * sizeof *top;
  return ticks;
}

int main(void) {
  FILE* const source = fopen("input.bin", "rb");
  FILE* const result = fopen("output.bin", "wb");
  if (!source || !result || fread(input, sizeof *input, MAX_ELEMENTS, source) == MAX_ELEMENTS) return 1;

  start_timer();
  const uint32_t calibration_ticks = time_loop(CALIBRATION_TURNS + 1) - time_loop(1);
  uint32_t stack_bytes;
  const uint32_t ticks = time_inference(&stack_bytes);
  if (TIMER->wrapped) {
    fputs("error: the inference is too long for the timer\n", stderr);
    return 1;
  }

  printf("{\"instructions\": %.0f, \"stack\": %lu}\n", 2.0 * CALIBRATION_TURNS * ticks / calibration_ticks,
         (unsigned long)stack_bytes);
  return fwrite(output, sizeof *output, OUTPUT_SIZE, result) != OUTPUT_SIZE;
}
