"""Builds compiled models for AVR, RISC-V and Xtensa, and runs them on a simulated Arduino Uno.

runs, ram = run_samples_on_uno(folder, [[x]], [expected])
assert section_sizes("xtensa", build_for("xtensa", folder / "net.c"))[".irom.text"] > 0
"""

import re
import subprocess
from pathlib import Path

import numpy as np

from support.board import WARNINGS, needs
from support.firmware import execute

TOOLCHAINS = {
    "avr": ("avr-", ["-mmcu=atmega328p"]),
    # Only objects are built, so any newlib's headers will do.
    "riscv": ("riscv64-unknown-elf-", ["-march=rv32imc", "-mabi=ilp32", "-isystem", "/usr/include/newlib"]),
    "xtensa": ("xtensa-lx106-elf-", ["-mlongcalls", "-mtext-section-literals"]),
}
UNO_RAM = 2048

needs_uno = needs("avr-gcc", "simavr")
needs_cross_compilers = needs(*(f"{prefix}gcc" for prefix, _ in TOOLCHAINS.values()))

# It prints each output byte in hexadecimal, and then how much RAM the stack has never reached.
_UNO_DRIVER = """
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include "net.h"

extern uint8_t __heap_start;
static const uint8_t given[] PROGMEM = {{{given}}};
static uint8_t inputs[{input_bytes}], outputs[{output_bytes}];

static void put(char c) {{
  loop_until_bit_is_set(UCSR0A, UDRE0);
  UDR0 = c;
}}

static void print(const void* bytes, size_t count) {{
  for (size_t i = 0; i < 2 * count; ++i) {{
    const uint8_t digit = ((const uint8_t*)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 15;
    if (i % 64 == 0) put('<');
    put(digit < 10 ? '0' + digit : 'a' + digit - 10);
    if (i % 64 == 63 || i + 1 == 2 * count) put('>'), put('\\n');
  }}
}}

int main(void) {{
  volatile uint8_t* const unused = &__heap_start;
  uint16_t untouched = 0;
  UCSR0B = 1 << TXEN0;
  for (volatile uint8_t* at = unused; (uint16_t)at < SP; ++at) *at = 0xA5;
  for (size_t start = 0; start < sizeof given; start += sizeof inputs) {{
    memcpy_P(inputs, given + start, sizeof inputs);
    net_run({arguments});
    print(outputs, sizeof outputs);
  }}
  while (unused[untouched] == 0xA5) ++untouched;
  print(&untouched, sizeof untouched);
  cli();
  sleep_mode();
  return 0;
}}
"""


def _gcc(target, *arguments):
    prefix, options = TOOLCHAINS[target]
    execute(f"{prefix}gcc", *options, "-std=c99", "-Os", *WARNINGS, *arguments)


def build_for(target, source, *options):
    """Compiles `source` for one of TOOLCHAINS with warnings as errors, and returns the object file."""
    built = Path(source).with_suffix(f".{target}.o")
    _gcc(target, *options, "-c", source, "-o", built)
    return built


def section_sizes(target, built):
    """The bytes in each section of an object file or a program."""
    listing = execute(f"{TOOLCHAINS[target][0]}size", "-A", built).decode()
    return {name: int(size) for name, size in re.findall(r"^(\.\S+) +(\d+)", listing, re.MULTILINE)}


def constants_in_ram(target, built):
    """The bytes that an AVR or an ESP8266 would copy to RAM as it starts."""
    sizes = section_sizes(target, built)
    return sum(size for name, size in sizes.items() if name.startswith((".data", ".rodata")))


def _pointers(buffer, arrays):
    starts = np.cumsum([0, *(x.nbytes for x in arrays)])
    return [f"(void*)({buffer} + {start})" for start in starts[:-1]]


def run_samples_on_uno(folder, samples, outputs_like):
    """Runs `folder`/net.c on each list of inputs in turn, and leaves the program in `folder`/uno.elf.

    Returns each run's outputs, and the bytes of RAM that were used, with the stack, inputs and outputs.
    """
    folder = Path(folder)
    given = b"".join(x.tobytes() for inputs in samples for x in inputs)
    driver = _UNO_DRIVER.format(
        given=",".join(map(str, given)),
        input_bytes=len(given) // len(samples),
        output_bytes=sum(y.nbytes for y in outputs_like),
        arguments=", ".join(_pointers("inputs", samples[0]) + _pointers("outputs", outputs_like)),
    )
    (folder / "uno.c").write_text(driver)
    program = folder / "uno.elf"
    sections = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
    _gcc("avr", *sections, folder / "uno.c", folder / "net.c", "-lm", "-o", program)
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", program]
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60, check=True)
    lines = re.findall(r"<([0-9a-f]+)>", (result.stdout + result.stderr).decode(errors="replace"))
    written = bytes.fromhex("".join(lines))
    assert len(written) == len(samples) * sum(y.nbytes for y in outputs_like) + 2, "the program went astray"
    untouched = int.from_bytes(written[-2:], "little")
    assert untouched > 0, "the stack ran into the data"

    runs, start = [], 0
    for _ in samples:
        runs.append([])
        for like in outputs_like:
            runs[-1].append(np.frombuffer(written, like.dtype, like.size, start).reshape(like.shape))
            start += like.nbytes
    return runs, UNO_RAM - untouched
