"""`OrtValue` and `IOBinding`. All memory is the CPU's, so a value is a NumPy array."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Collection, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tercel.ort._errors import InvalidArgument, UnsupportedModelError, refuse

_ElementType: TypeAlias = DTypeLike | int

# By ONNX's numbers for them, from 1.
_DTYPES = ["float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object", "bool", "float16"]
_DTYPES += ["float64", "uint32", "uint64"]
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "string"}


def _dtype(element_type: _ElementType) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if not 1 <= element_type <= len(_DTYPES):
        raise UnsupportedModelError(f"NumPy has no type for ONNX's element type {element_type}")
    return np.dtype(_DTYPES[element_type - 1])


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise UnsupportedModelError(f"Tercel runs on the CPU, and cannot use memory on '{device_type}'")


def _over_memory(element_type: _ElementType, shape: Sequence[int], address: int) -> OrtValue:
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise InvalidArgument("buffer_ptr must not be null")
    memory: Any = (ctypes.c_byte * size).from_address(address) if size else bytearray()
    return OrtValue(np.frombuffer(memory, dtype).reshape(shape))


class OrtValue:
    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        """Shares the array's memory, if that is contiguous."""
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: _ElementType, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_cpu(device_type)
        return cls(np.zeros(shape, _dtype(element_type)))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._value, np.ndarray):
            raise InvalidArgument("only a tensor can become an array")
        return self._value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def update_inplace(self, np_arr: NDArray[Any]) -> None:
        target, source = self.numpy(), np.asarray(np_arr)
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise InvalidArgument(
                f"expected {target.dtype}{list(target.shape)}, but got {source.dtype}{list(source.shape)}"
            )
        target[...] = source.reshape(target.shape)

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        name = self.numpy().dtype.name
        return f"tensor({_ONNX_NAMES.get(name, name)})"

    def element_type(self) -> int:
        return _DTYPES.index(self.numpy().dtype.name) + 1

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list)

    def is_sparse_tensor(self) -> bool:
        return False


class IOBinding:
    def __init__(self, session: Any) -> None:
        self._input_names = {
            each.name for each in session.get_inputs() + session.get_overridable_initializers()
        }
        self._output_names = {each.name for each in session.get_outputs()}
        self._inputs: dict[str, OrtValue] = {}
        # None for an output that gets new memory in each run.
        self._targets: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    @staticmethod
    def _known(name: str, names: Collection[str], kind: str) -> str:
        if name not in names:
            raise InvalidArgument(f"the model has no {kind} '{name}', but has {', '.join(sorted(names))}")
        return name

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[self._known(name, self._input_names, "input")] = ortvalue

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: _ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self.bind_ortvalue_input(name, _over_memory(element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue | None) -> None:
        self._targets[self._known(name, self._output_names, "output")] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: _ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            return self.bind_ortvalue_output(name, None)
        if element_type is None or shape is None:
            raise InvalidArgument("element_type and shape must be given with buffer_ptr")
        return self.bind_ortvalue_output(name, _over_memory(element_type, shape, buffer_ptr))

    def _take_results(self, results: Sequence[Any]) -> None:
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is not None and target.shape() != list(result.shape):
                raise InvalidArgument(
                    f"output '{name}' is {list(result.shape)}, but is bound to {target.shape()}"
                )
            if target is not None:
                target.update_inplace(result)
            self._results[name] = target or OrtValue(result)

    def get_outputs(self) -> list[OrtValue]:
        return [target or self._results.get(name, OrtValue(None)) for name, target in self._targets.items()]

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [each.numpy().copy() for each in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    synchronize_outputs = synchronize_inputs

    def __getattr__(self, name: str) -> NoReturn:
        refuse("IOBinding", name)
