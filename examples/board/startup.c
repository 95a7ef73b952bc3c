// Takes a Cortex-M from reset to main. The C library reaches the host's terminal and files by semihosting.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)
#define STATUS_AFTER_FAULT 70

// From memory.ld
extern char data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);
void initialise_monitor_handles(void);

void reset(void) {
#ifdef __ARM_FP
  COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  initialise_monitor_handles();
  const int status = main();
  fflush(NULL);
  _exit(status);
}

static void fault(void) {
  static const char message[] = "error: the processor faulted\n";
  write(STDERR_FILENO, message, sizeof message - 1);
  _exit(STATUS_AFTER_FAULT);
}

// No interrupt is enabled, and every other fault becomes a hard fault, so the table can end there.
__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*reset)(void);
  void (*non_maskable_interrupt)(void);
  void (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
