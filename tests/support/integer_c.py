"""Runs a compiled model of one input and one output on many rows, here and in TensorFlow Lite Micro."""

import json
import re
from pathlib import Path

import numpy as np
from tflite_micro import runtime

from support.board import run_probe, run_program
from support.command import tercel
from support.firmware import CPP, SANITIZERS, C, execute

CORES = ["m0", "m3", "m4", "m55"]

# Each array is a block of its own on the heap, of exactly the declared size.
_DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "net.h"

int main(void) {
  void *x = malloc(INPUT_BYTES), *y = malloc(OUTPUT_BYTES);
  net_arena* arena = malloc(sizeof *arena);
  if (NET_ARENA_BYTES != 0 && NET_ARENA_BYTES != sizeof *arena) return 1;
  memset(arena, 0xA5, sizeof *arena);
  for (int row = 0; fread(x, INPUT_BYTES, 1, stdin) == 1; ++row) {
#ifdef RESET_EVERY
    if (row % RESET_EVERY == 0) net_reset_in(arena);
#endif
    net_run_in(arena, x, y);
    fwrite(y, OUTPUT_BYTES, 1, stdout);
  }
  free(x), free(y), free(arena);
  return 0;
}
"""


def compile_net(model, *options):
    """Into the working folder. `model` is a path or a .tflite file's bytes. Returns the costs."""
    if isinstance(model, bytes):
        Path("model.tflite").write_bytes(model)
        model = "model.tflite"
    return json.loads(tercel("compile", model, "-o", ".", "--name", "net", "--json", *options).stdout)


def on_host(rows, like, reset_every=None):
    """Under ASan and UBSan. The C must also be valid C++."""
    Path("main.c").write_text(_DRIVER)
    sizes = [f"-DINPUT_BYTES={rows[0].nbytes}", f"-DOUTPUT_BYTES={like[0].nbytes}"]
    execute(*CPP, "-fsyntax-only", "net.c")
    reset = [f"-DRESET_EVERY={reset_every}"] if reset_every else []
    execute(*C, *SANITIZERS, *sizes, *reset, "net.c", "main.c", "-lm", "-o", "net")
    return np.frombuffer(execute("./net", input=rows.tobytes()), like.dtype).reshape(like.shape)


def run_self_test(status=0):
    run_program(*C, "net.c", "net_test.c", "-lm", "-o", "self_test")
    run_program("./self_test", status=status)


def check_on_core(core, rows, expected, costs, *flags):
    outputs, figures = run_probe("net.c", rows, expected, *flags, core=core)
    np.testing.assert_array_equal(outputs, expected, core)
    assert figures["stack"] <= costs["stack_bytes"]


def uses_floats():
    """Whether net.c calls for arithmetic in floating point, which a Cortex-M0 does in library functions."""
    run_program("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-c", "net.c")
    return bool(re.search(r"__aeabi_(\w*2)?[fd]", run_program("arm-none-eabi-nm", "-u", "net.o")))


def in_micro(content, rows):
    """Each row is a step."""
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    outputs = []
    for row in rows:
        interpreter.set_input(row, 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).copy())
    return np.array(outputs)
