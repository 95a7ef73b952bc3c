"""ONNX Runtime's exceptions. The stand-in raises one of these that is also Tercel's own for the fault."""

from typing import NoReturn

from tercel import _errors as own


class MissingFeatureError(own.UnsupportedError, AttributeError):
    """Also an AttributeError, so that `hasattr` can probe for a feature."""


def refuse(owner: str, name: str) -> NoReturn:
    raise MissingFeatureError(f"tercel.ort has no stand-in for {owner}.{name}")


class Fail(own.Error): ...


class RuntimeException(own.Error): ...


class InvalidArgument(own.InvalidArgumentError): ...


class NoSuchFile(own.MissingFileError): ...


class InvalidProtobuf(own.Error): ...


class InvalidGraph(own.Error): ...


class NotImplemented(own.Error): ...


# Programs name these too, though nothing here raises them.
class NoModel(own.Error): ...


class ModelLoaded(own.Error): ...


class EngineError(own.Error): ...


class EPFail(own.Error): ...


# ONNX Runtime has several classes for each of these faults, according to the code that meets it.
class BadModelError(own.InvalidModelError, InvalidProtobuf, InvalidGraph, Fail): ...


class UnsupportedModelError(own.UnsupportedError, NotImplemented, InvalidGraph, Fail): ...


class NodeError(InvalidArgument, RuntimeException, Fail): ...


class TerminatedError(own.CancelledError, Fail): ...


class OutOfMemoryError(own.LimitExceededError, RuntimeException, Fail): ...


_COUNTERPARTS: dict[type[own.Error], type[own.Error]] = {
    own.InvalidArgumentError: InvalidArgument,
    own.MissingFileError: NoSuchFile,
    own.InvalidModelError: BadModelError,
    own.UnsupportedError: UnsupportedModelError,
    own.LimitExceededError: OutOfMemoryError,
}


def translated(error: own.Error) -> own.Error:
    kind = _COUNTERPARTS.get(type(error))
    if kind is None:
        return error
    result = (NodeError if kind is InvalidArgument and "node '" in str(error) else kind)(*error.args)
    if isinstance(error, OSError) and isinstance(result, OSError):
        result.errno = error.errno
    return result
