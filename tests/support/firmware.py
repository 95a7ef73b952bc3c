"""Compiles a model to C, builds that for this machine, and compares its answers with two engines'.

check_compiled("g (float[N, 5] x) => (y) { y = Relu(x) }", {"x": random([1, 5])})

A model is a path, a ModelProto or ONNX text.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from support.board import WARNINGS
from support.command import tercel
from support.compare import assert_same
from support.oracle import run_oracle, with_header
from tercel import Session

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
C = [os.environ.get("CC", "gcc"), "-std=c99", *WARNINGS]
CPP = [os.environ.get("CXX", "g++"), "-x", "c++", "-std=c++11", *WARNINGS]

# Each array is a block of its own on the heap, of exactly the declared size, and starts as NaN.
_DRIVER = """
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "net.h"

int main(void) {{
  const size_t sizes[] = {{{sizes}, NET_ARENA_BYTES}};
  void* arrays[{count} + 1];
  for (int i = 0; i <= {count}; ++i) {{
    arrays[i] = memset(malloc(sizes[i]), 0xff, sizes[i]);
    if (i < {inputs} && fread(arrays[i], 1, sizes[i], stdin) != sizes[i]) return 1;
  }}
  assert(NET_ARENA_BYTES == 0 || NET_ARENA_BYTES == sizeof(net_arena));
  net_run_in(arrays[{count}], {arguments});
  for (int i = 0; i < {count}; ++i) fwrite(arrays[i], 1, sizes[i], stdout);
  net_run({arguments});
  for (int i = 0; i < {count}; ++i) fwrite(arrays[i], 1, sizes[i], stdout);
  return 0;
}}
"""


def execute(*command, **options):
    """The standard output of a compiler, or of what it built. Neither wants the ASan that Python may need."""
    environment = os.environ | {"LD_PRELOAD": "", "ASAN_OPTIONS": "detect_leaks=0"}
    result = subprocess.run(command, capture_output=True, env=environment, timeout=600, **options)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[:8000]
    return result.stdout


def check_compiled(model, feeds, *options, peer=True, opset=None, rtol=None, atol=None):
    """Returns the C code's outputs. `options` are the command's. `peer` is whether to ask ONNX Runtime."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(model, str) and "{" in model:
            model = onnx.parser.parse_model(with_header(model, opset))
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, folder / "given.onnx")
            model = folder / "given.onnx"
        tercel("compile", model, "-o", folder, "--name", "net", *options)
        if options or Path(model).suffix != ".onnx":
            tercel("convert", model, folder / "converted.onnx", *options)
            model = folder / "converted.onnx"
        session = Session(model, threads=1, optimize=False)
        expected = session.run(None, feeds)
        inputs = [np.asarray(feeds[spec.name]) for spec in session.get_inputs()]
        results = run_compiled(folder, inputs, expected)
        assert_same(results, expected, rtol, atol, "against the runtime: output")
        if peer:
            assert_same(
                results, run_oracle(onnx.load(model), feeds), rtol, atol, "against ONNX Runtime: output"
            )
        return results


def run_compiled(folder, inputs, outputs_like):
    """Builds and runs `folder`/net.c, which must also be valid C++."""
    arrays = [*inputs, *outputs_like]
    macros = _size_macros("INPUT", len(inputs)) + _size_macros("OUTPUT", len(outputs_like))
    driver = _DRIVER.format(
        sizes=", ".join(f"{macro} * {x.itemsize}" for macro, x in zip(macros, arrays, strict=True)),
        arguments=", ".join(f"arrays[{i}]" for i in range(len(arrays))),
        count=len(arrays),
        inputs=len(inputs),
    )
    (folder / "main.c").write_text(driver)
    execute(*CPP, "-fsyntax-only", "net.c", cwd=folder)
    execute(*C, *SANITIZERS, "-O1", "net.c", "main.c", "-lm", "-o", "net", cwd=folder)
    given = b"".join(x.tobytes() for x in inputs)
    written = execute(folder / "net", input=given)

    size = sum(x.nbytes for x in arrays)
    assert written[:size] == written[size:], "the two forms of the run differ"
    assert written.startswith(given), "the run changed its inputs"
    results, start = [], len(given)
    for like in outputs_like:
        results.append(np.frombuffer(written[start : start + like.nbytes], like.dtype).reshape(like.shape))
        start += like.nbytes
    return results


def _size_macros(role, count):
    return [f"NET_{role}_SIZE"] if count == 1 else [f"NET_{role}_{i}_SIZE" for i in range(count)]
