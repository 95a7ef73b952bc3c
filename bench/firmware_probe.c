// Runs net_run on each row of input.bin, writes the results to output.bin, and prints the last call's figures
// as JSON. Build it with -DINPUT_BYTES=N and -DOUTPUT_BYTES=N, and with -DRESET to start each row afresh.
// Under QEMU's -icount, each instruction takes the same time.
#include <stdint.h>
#include <stdio.h>

#if defined(__ARM_ARCH_8M_MAIN__)
#define CLOCKS ((volatile struct Clocks*)0x49302010)
#else
#define CLOCKS ((volatile struct Clocks*)0x40028010)
#endif
// The fast counter wraps after that.
#define MOST_SECONDS 120
#define PAINT 0xC5A3E197u
#define CALIBRATION_TURNS 1000000u

struct Clocks {
  uint32_t seconds, hundredths, ticks;
};

void net_run(const void* input, void* output);
void net_reset(void);
// From memory.ld. The C library's heap starts here.
extern uint32_t end[];

static uint32_t input[(INPUT_BYTES + 3) / 4], output[(OUTPUT_BYTES + 3) / 4];

// Each turn is two instructions.
__attribute__((noinline)) static uint32_t time_loop(uint32_t turns) {
  const uint32_t start = CLOCKS->ticks;
  __asm__ volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
  return CLOCKS->ticks - start;
}

// The stack is painted first, and the deepest word that has changed shows how much of it was used.
__attribute__((noinline)) static uint32_t time_inference(uint32_t* stack_bytes) {
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  volatile uint32_t* deepest = top - (top - end) / 2;
  for (volatile uint32_t* word = deepest; word < top; ++word) *word = PAINT;

  const uint32_t start = CLOCKS->ticks;
  net_run(input, output);
  const uint32_t ticks = CLOCKS->ticks - start;

  while (deepest < top && *deepest == PAINT) ++deepest;
  *stack_bytes = (uint32_t)(top - deepest) * sizeof *top;
  return ticks;
}

int main(void) {
  FILE* const source = fopen("input.bin", "rb");
  FILE* const result = fopen("output.bin", "wb");
  if (!source || !result || fread(input, INPUT_BYTES, 1, source) != 1) return 1;

  const uint32_t calibration_ticks = time_loop(CALIBRATION_TURNS + 1) - time_loop(1);
  uint32_t stack_bytes = 0, ticks = 0;
  for (int is_last = 0; !is_last;) {
#ifdef RESET
    net_reset();
#endif
    const int next = fgetc(source);
    const uint32_t second = CLOCKS->seconds;
    is_last = next == EOF;
    if (is_last) {
      ticks = time_inference(&stack_bytes);
    } else {
      net_run(input, output);
    }
    if (CLOCKS->seconds - second > MOST_SECONDS) {
      fputs("error: the inference is too long for the timer\n", stderr);
      return 1;
    }
    if (fwrite(output, OUTPUT_BYTES, 1, result) != 1) return 1;
    if (!is_last && (ungetc(next, source) == EOF || fread(input, INPUT_BYTES, 1, source) != 1)) return 1;
  }
  printf("{\"instructions\": %.0f, \"stack\": %lu}\n", 2.0 * CALIBRATION_TURNS * ticks / calibration_ticks,
         (unsigned long)stack_bytes);
  return 0;
}
