#!/usr/bin/env bash
# Builds a program for an emulated Cortex-M.  Usage: [CORE=m0|m3|m4|m55] build.sh PROGRAM.elf [GCC_OPTION...] SOURCE...
set -euo pipefail

board=$(dirname "$0")
program=${1:?usage: build.sh PROGRAM.elf [GCC_OPTION...] SOURCE...}
shift

memory=4M
case ${CORE:=m4} in
  m0 | m3) floats=(-mfloat-abi=soft) ;;
  m4) floats=(-mfpu=fpv4-sp-d16 -mfloat-abi=hard) ;;
  m55) floats=(-mfloat-abi=hard) memory=512K ;;
  *) echo "error: CORE must be m0, m3, m4 or m55, but is '$CORE'" >&2 && exit 2 ;;
esac

exec arm-none-eabi-gcc -mcpu="cortex-$CORE" -mthumb "${floats[@]}" -O2 \
  -ffunction-sections -fdata-sections -Wl,--gc-sections --specs=rdimon.specs -nostartfiles \
  -Wl,--defsym=memory_size=$memory -T "$board/memory.ld" "$board/startup.c" "$@" -lm -o "$program"
