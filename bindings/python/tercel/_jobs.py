"""The commands `inspect`, `convert`, `eval`, `quantize`, `compare` and `compile` as functions.

Each takes a model as `Session` does, and the shared options as keyword arguments: `dims`, `labels`, `mean`,
`pixels` and so on. What the command would say on standard error comes as a `UserWarning`.
"""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tercel import _core
from tercel._arguments import checked_edits, choice, whole_number, whole_number_or_none, wrong_type
from tercel._data_options import checked_data_options
from tercel._errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    from tercel._arguments import ModelEdits
    from tercel._core import _Model, _Path
    from tercel._data_options import DataOptions

    _Samples = _Path | tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike] | ArrayLike

_Mode = Literal["categorical", "binary", "regression"]
_NUMBERS_THAT_JSON_LACKS = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def _delivered(outcome: tuple[str, list[str]]) -> dict[str, Any]:
    text, remarks = outcome
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
    return dict(json.loads(text or "{}"))


def inspect(model: _Model, *, ops: bool = False, **edits: Unpack[ModelEdits]) -> dict[str, Any]:
    """Returns what `tercel inspect --json` prints: a model's shapes, costs and operators."""
    return _delivered(_core.inspect_job(model, checked_edits("inspect", edits), bool(ops)))


def _stream_request(stream: object) -> tuple[str, int] | None:
    if stream is None:
        return None
    if not isinstance(stream, Mapping) or len(stream) != 1:
        raise wrong_type("stream", "a dict of one axis and its samples in a step", stream)
    ((axis, samples),) = stream.items()
    return str(axis), whole_number("the samples in a step", samples, 1, _core.MOST_SAMPLES_IN_STEP)


def convert(
    model: _Model,
    output: _Path,
    *,
    stream: Mapping[int, int] | Mapping[str, int] | None = None,
    **edits: Unpack[ModelEdits],
) -> dict[str, Any] | None:
    """Checks a model, and saves it as .onnx, .onnxtxt or keras-lite .json.

    With `stream={axis: samples}` it saves a streamed model, and returns its `outputs`: each with a `name`,
    its `frames` in a step and its `delay`.
    """
    result = _delivered(
        _core.convert_job(model, checked_edits("convert", edits), output, _stream_request(stream))
    )
    return None if stream is None else result


def _data_set(data: object) -> object:
    if isinstance(data, str | os.PathLike):
        return data
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise wrong_type("data", "a path, or a pair of samples and answers", data)
    # A data frame knows the names of its columns, and an array does not.
    names = list(getattr(data[0], "columns", ()))
    try:
        return *map(np.asarray, data), names if all(isinstance(name, str) for name in names) else []
    except ValueError as error:
        raise InvalidArgumentError(f"data must be two arrays: {error}") from None


def _threshold(threshold: object) -> float | None:
    if threshold is not None and not isinstance(threshold, Real):
        raise wrong_type("threshold", "a number", threshold)
    return None if threshold is None else float(threshold)


def _answer_options(mode: object, threshold: object) -> dict[str, Any]:
    return {
        "mode": choice("mode", mode, "categorical", "binary", "regression", None),
        "threshold": _threshold(threshold),
    }


def _restore_numbers(result: dict[str, Any]) -> None:
    """Only in a regression, where no string is a label."""
    for entry in (result, *result["worst"]):
        for key in entry.keys() & {"mae", "rmse", "r2", "expected", "predicted"}:
            entry[key] = _NUMBERS_THAT_JSON_LACKS.get(entry[key], entry[key])


def evaluate(
    model: _Model,
    data: _Path | tuple[ArrayLike, ArrayLike],
    *,
    mode: _Mode | None = None,
    threshold: float | None = None,
    firmware: bool = False,
    **options: Unpack[DataOptions],
) -> dict[str, Any]:
    """Scores a model on a file, a folder or the arrays `(x, y)`. Returns what `tercel eval --json` prints."""
    edits, given = checked_data_options("evaluate", options)
    given |= _answer_options(mode, threshold) | {"firmware": bool(firmware)}
    result = _delivered(_core.evaluate_job(model, edits, _data_set(data), given))
    if result["mode"] == "regression":
        _restore_numbers(result)
    return result


def _bound(what: str, bound: object) -> float:
    if not isinstance(bound, Real):
        raise wrong_type(what, "a number", bound)
    if not 0 <= float(bound) < math.inf:
        raise InvalidArgumentError(f"{what} must be a number from 0 up, but is {bound}")
    return float(bound)


def _arrays(arrays: Mapping[str, ArrayLike]) -> dict[str, Any]:
    return {name: np.asarray(array) for name, array in arrays.items()}


def _samples(data: _Samples | None) -> object:
    if data is None or isinstance(data, str | os.PathLike):
        return data
    if isinstance(data, tuple):
        return _data_set(data)
    return _arrays(data if isinstance(data, Mapping) else {"": data})


def _with_infinite_errors(result: dict[str, Any]) -> dict[str, Any]:
    for entry in (result, *result["outputs"], *result.get("values", ())):
        for key in entry.keys() & {"loss", "error", "largest_error", "added_error"}:
            entry[key] = float(entry[key])
    return result


def quantize(
    model: _Model,
    data: _Samples | None = None,
    output: _Path | None = None,
    *,
    weights: Literal[8, 4] = 8,
    max_loss: float = 1,
    html: _Path | None = None,
    mode: _Mode | None = None,
    threshold: float | None = None,
    **options: Unpack[DataOptions],
) -> dict[str, Any]:
    """Saves a quantised model as `output`. Returns what `tercel quantize --json` prints.

    `data` is a path, the tuple `(x, y)`, an array of samples, or a dict with such an array for each input.
    """
    if output is None:
        raise TypeError("quantize() needs `output`, the path of the model to write")
    if weights not in (8, 4):
        raise InvalidArgumentError(f"weights must be 8 or 4, but is {weights!r}")
    edits, given = checked_data_options("quantize", options)
    given |= _answer_options(mode, threshold)
    given |= {
        "output": output,
        "html": html,
        "weights": int(weights),
        "max_loss": _bound("max_loss", max_loss),
    }
    return _with_infinite_errors(_delivered(_core.quantize_job(model, edits, _samples(data), given)))


def compare(
    a: _Model,
    b: _Model | Mapping[str, ArrayLike],
    data: _Samples | None = None,
    *,
    tolerance: float | None = None,
    html: _Path | None = None,
    **options: Unpack[DataOptions],
) -> dict[str, Any]:
    """Finds where two models part. Returns what `tercel compare --json` prints.

    `b` may be expected values by name, in a dict or an .npz file. `data` is as for `quantize`.
    """
    edits, given = checked_data_options("compare", options)
    given |= {"html": html, "tolerance": None if tolerance is None else _bound("tolerance", tolerance)}
    other = _arrays(b) if isinstance(b, Mapping) else b
    return _with_infinite_errors(_delivered(_core.compare_job(a, edits, other, _samples(data), given)))


def compile(
    model: _Model,
    output: _Path,
    *,
    name: str = "model",
    max_ram: int | None = None,
    max_flash: int | None = None,
    threshold: float | None = None,
    self_test: bool = False,
    arduino: bool = False,
    force: bool = False,
    **edits: Unpack[ModelEdits],
) -> dict[str, Any]:
    """Writes a model as plain C into the folder `output`.

    Unless `force` is set, it replaces only files that it wrote itself, and that have not been edited.

    Returns `files`; `ram_bytes`, `flash_bytes` and `multiply_adds`; and the same three for each of `layers`.
    """
    if output == "":
        raise InvalidArgumentError("output must name a folder, such as '.'")
    options = {
        "name": name,
        "max_ram": whole_number_or_none("max_ram", max_ram),
        "max_flash": whole_number_or_none("max_flash", max_flash),
        "threshold": _threshold(threshold),
        "self_test": bool(self_test),
        "arduino": bool(arduino),
        "force": bool(force),
    }
    return _delivered(_core.compile_job(model, checked_edits("compile", edits), output, options))
