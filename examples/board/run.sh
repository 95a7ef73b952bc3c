#!/usr/bin/env bash
# Runs a program on an emulated Cortex-M, and exits with its status.
# Usage: [CORE=m0|m3|m4|m55] run.sh PROGRAM.elf [QEMU_OPTION...]
set -euo pipefail

program=${1:?usage: run.sh PROGRAM.elf [QEMU_OPTION...]}
shift

# QEMU has no board with a Cortex-M0 and enough memory, but a Cortex-M3 runs the same code.
case ${CORE:-m4} in
  m0 | m3) machine=mps2-an385 ;;
  m55) machine=mps3-an547 ;;
  *) machine=mps2-an386 ;;
esac

# The board's Ethernet chip is left unconnected, as it should be, and QEMU warns of that.
exec qemu-system-arm -machine $machine -nodefaults -nic none -display none \
  -semihosting-config enable=on,target=native -kernel "$program" "$@" 2> >(grep -v 'has no peer' >&2)
