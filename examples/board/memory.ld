/* Arm's MPS2 and MPS3 boards. build.sh gives the size. The memory at address 0 stands in for flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = memory_size
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = memory_size
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM

  data_in_flash = LOADADDR(.data);
  end = ALIGN(bss_end, 8); /* The C library's heap starts here. */
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
