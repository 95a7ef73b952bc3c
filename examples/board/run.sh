#!/usr/bin/env bash
# Runs a program on the emulated Cortex-M4F, and exits with its status.  Usage: run.sh PROGRAM.elf [QEMU_OPTION...]
set -euo pipefail

program=${1:?usage: run.sh PROGRAM.elf [QEMU_OPTION...]}
shift

# The board's Ethernet chip is left unconnected, as it should be, and QEMU warns of that.
exec qemu-system-arm -machine mps2-an386 -nodefaults -nic none -display none \
  -semihosting-config enable=on,target=native -kernel "$program" "$@" 2> >(grep -v 'has no peer' >&2)
