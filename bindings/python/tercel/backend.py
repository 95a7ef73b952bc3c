"""Tercel behind ONNX's backend interface. This module needs the `onnx` package.

The module itself serves as the backend: `onnx.backend.test.BackendTest(tercel.backend)`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from tercel import Session
from tercel._errors import InvalidArgumentError, UnsupportedError

__all__ = ["Backend", "BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InvalidArgumentError(f"expected a value for each of {list(names)}, but got {len(values)}")
    return dict(zip(names, values, strict=True))


def _declare(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_tensor_sequence_value_info(name, element, None)
    array = np.asarray(value)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def _newest_opset(domain: str) -> int:
    known = helper.OP_SET_ID_VERSION_MAP
    return max((version for name, version in known if name == (domain or "ai.onnx")), default=1)


class BackendRep(base.BackendRep):
    """A model made ready to run."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._input_names = [spec.name for spec in session.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [spec.name for spec in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict or one array. Results go by position or by name."""
        return self._outputs(*self._session.run(None, _by_name(self._input_names, inputs)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Looks only at the device, so that ONNX's suite counts a refused model instead of skipping it."""
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Takes `threads`, `optimize` and `allow_newer_opset` as `Session` does, and ignores the rest."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"Tercel runs on the device 'CPU', not on '{device}'")
        options = {
            name: kwargs[name] for name in ("threads", "optimize", "allow_newer_opset") if name in kwargs
        }
        return BackendRep(Session(model, **options))

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """Runs one node, at `opset_version` or else at the newest version of its domain."""
        feeds = _by_name([name for name in node.input if name], inputs)
        graph = helper.make_graph(
            [node],
            node.op_type,
            [_declare(name, value) for name, value in feeds.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", _newest_opset(node.domain)))
        return cls.prepare(helper.make_model(graph, opset_imports=[opset]), device, **kwargs).run(feeds)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
