"""What the operator tests use of the extension, done by the process that tests/arm/runner.cpp makes."""

import atexit
import itertools
import struct
import subprocess
import threading
from collections import deque, namedtuple
from enum import IntEnum

import numpy as np
from onnx import ModelProto, TensorProto, helper

from support.paths import RUNNER
from tercel import _errors
from tercel._arrays import to_array

Kind = IntEnum("Kind", ["NONE", "TENSOR", "SEQUENCE", "MAP"], start=0)
Spec = namedtuple("Spec", ["name", "type"])

ERRORS = {1: _errors.InvalidArgumentError, 2: _errors.InvalidModelError, 3: _errors.UnsupportedError}
DTYPES = {
    TensorProto.DataType.Name(code).lower(): helper.tensor_dtype_to_np_dtype(code)
    for code in helper.get_all_tensor_dtypes()
}


def pack_integer(value):
    return struct.pack("<q", value)


def pack_text(text):
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return pack_integer(len(data)) + data


def pack_list(items, pack_item):
    return pack_integer(len(items)) + b"".join(map(pack_item, items))


def pack_tensor(value, element):
    array = value if isinstance(value, np.ndarray) else to_array(value, DTYPES.get(element))
    shape = pack_list(array.shape, pack_integer)
    if array.dtype.kind in "OSU":
        return pack_integer(TensorProto.STRING) + shape + b"".join(map(pack_text, array.flat))
    return pack_integer(helper.np_dtype_to_tensor_dtype(array.dtype)) + shape + pack_text(array.tobytes())


def inside(declared, kind):
    """What `declared`, a type such as seq(tensor(float)), holds. It is empty for a type of another kind."""
    return declared[len(kind) + 1 : -1] if declared.startswith(f"{kind}(") else ""


def pack_value(value, declared):
    declared = inside(declared, "optional") or declared
    if value is None:
        return pack_integer(Kind.NONE)
    if isinstance(value, dict):
        key, _, content = inside(declared, "map").partition(",")
        values = pack_tensor(list(value.values()), inside(content, "tensor"))
        return pack_integer(Kind.MAP) + pack_tensor(list(value), key) + values
    if (item_type := inside(declared, "seq")) and isinstance(value, list | tuple):
        return pack_integer(Kind.SEQUENCE) + pack_list(value, lambda item: pack_value(item, item_type))
    return pack_integer(Kind.TENSOR) + pack_tensor(value, inside(declared, "tensor"))


class Runner:
    """One process for all tests, since an emulator has to translate the code anew for each."""

    def __init__(self):
        self.closed_sessions = deque()
        self._lock = threading.Lock()
        self._process = None
        atexit.register(self._stop)

    def ask(self, request, arguments, read_reply):
        with self._lock:
            if self._process is None:
                self._process = subprocess.Popen(RUNNER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            closed = [self.closed_sessions.popleft() for _ in range(len(self.closed_sessions))]
            self._process.stdin.write(pack_list(closed, pack_integer) + pack_text(request) + arguments)
            self._process.stdin.flush()
            if code := self.integer():
                raise ERRORS.get(code, _errors.InternalError)(self.text())
            return read_reply()

    def integer(self):
        return struct.unpack("<q", self._read(8))[0]

    def bytes(self):
        return self._read(self.integer())

    def text(self):
        return self.bytes().decode(errors="surrogateescape")

    def list(self, read_item):
        return [read_item() for _ in range(self.integer())]

    def specs(self):
        return self.list(lambda: Spec(self.text(), self.text()))

    def tensor(self):
        code, shape = self.integer(), self.list(self.integer)
        if code == TensorProto.STRING:
            return np.array(self.list(self.text), object).reshape(shape)
        data = bytearray(self.bytes())
        return np.frombuffer(data, helper.tensor_dtype_to_np_dtype(code)).reshape(shape)

    def value(self):
        match self.integer():
            case Kind.TENSOR:
                return self.tensor()
            case Kind.SEQUENCE:
                return self.list(self.value)
            case Kind.MAP:
                return dict(zip(self.tensor().tolist(), self.tensor().tolist(), strict=True))
        return None

    def _read(self, size):
        data = self._process.stdout.read(size)
        if len(data) < size:
            # Not a tercel.Error, which a test could take for a refusal. The next test gets a new process.
            raise ChildProcessError(f"the runner ended with status {self._stop()}")
        return data

    def _stop(self):
        process, self._process = self._process, None
        if process is None:
            return None
        process.communicate()
        return process.returncode


runner = Runner()
session_ids = itertools.count()


class Session:
    def __init__(self, model, threads=0, optimize=True):
        if isinstance(model, ModelProto):
            model = model.SerializeToString()
        self._id = next(session_ids)
        arguments = pack_integer(self._id) + pack_text(model) + pack_integer(threads) + pack_integer(optimize)
        self._inputs, self._outputs = runner.ask("open", arguments, lambda: (runner.specs(), runner.specs()))

    def __del__(self):
        # The collector may call this in the middle of a request, so the next one carries the news.
        runner.closed_sessions.append(self._id)

    def get_inputs(self):
        return self._inputs

    def get_outputs(self):
        return self._outputs

    def run(self, output_names, feeds):
        types = dict(self._inputs)
        names = pack_list(output_names or [], pack_text) + pack_list(feeds, pack_text)
        values = b"".join(pack_value(value, types.get(name, "")) for name, value in feeds.items())
        return runner.ask("run", pack_integer(self._id) + names + values, lambda: runner.list(runner.value))


def steps(model):
    return runner.ask("steps", pack_text(model), lambda: runner.list(runner.text))


def written_back(model, simplified):
    return runner.ask("written_back", pack_text(model) + pack_integer(simplified), runner.bytes)


def simd_targets():
    return runner.ask("simd_targets", b"", lambda: runner.list(runner.text))


def integer_targets():
    return runner.ask("integer_targets", b"", lambda: runner.list(runner.text))


def use_simd_target(name):
    runner.ask("use_simd_target", pack_text(name or ""), lambda: None)
