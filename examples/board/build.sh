#!/usr/bin/env bash
# Builds a program for the emulated Cortex-M4F.  Usage: build.sh PROGRAM.elf [GCC_OPTION...] SOURCE...
set -euo pipefail

board=$(dirname "$0")
program=${1:?usage: build.sh PROGRAM.elf [GCC_OPTION...] SOURCE...}
shift

exec arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -O2 \
  -ffunction-sections -fdata-sections -Wl,--gc-sections --specs=rdimon.specs -nostartfiles \
  -T "$board/memory.ld" "$board/startup.c" "$@" -lm -o "$program"
