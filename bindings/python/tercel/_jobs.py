"""The commands `inspect`, `convert`, `eval` and `compile` as functions.

Each takes a model as `Session` does, and the keyword arguments `dims`, `shapes`, `labels`, `mean`, `std`,
`scale` and `state`. What the command would say on standard error comes as a `UserWarning`.
"""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tercel import _core
from tercel._arguments import checked_edits, choice, whole_number, whole_number_or_none, wrong_type
from tercel._errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    from tercel._arguments import ModelEdits
    from tercel._core import _Model, _Path

_MOST_THREADS = 1024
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


def _column_names(what: str, column: object) -> list[str]:
    columns = column if isinstance(column, list | tuple | range) else [] if column is None else [column]
    return [name if isinstance(name, str) else str(whole_number(what, name, -(2**31))) for name in columns]


def _feature_names(features: object) -> list[str]:
    if features is None:
        return []
    if isinstance(features, str | bytes) or not isinstance(features, Iterable):
        raise wrong_type("features", "a list", features)
    names = _column_names("a feature", list(features))
    if not names:
        raise InvalidArgumentError("features must name at least one column")
    return names


def _threshold(threshold: object) -> float | None:
    if threshold is not None and not isinstance(threshold, Real):
        raise wrong_type("threshold", "a number", threshold)
    return None if threshold is None else float(threshold)


def _restore_numbers(result: dict[str, Any]) -> None:
    """Only in a regression, where no string is a label."""
    for entry in (result, *result["worst"]):
        for key in entry.keys() & {"mae", "rmse", "r2", "expected", "predicted"}:
            entry[key] = _NUMBERS_THAT_JSON_LACKS.get(entry[key], entry[key])


def evaluate(
    model: _Model,
    data: _Path | tuple[ArrayLike, ArrayLike],
    *,
    mode: Literal["categorical", "binary", "regression"] | None = None,
    threshold: float | None = None,
    column: str | int | Sequence[str | int] | None = None,
    features: Iterable[str | int] | None = None,
    maxlen: int | None = None,
    pad: Literal["front", "end"] = "front",
    encoding: str = "utf-8",
    decimal: Literal["point", "comma"] | None = None,
    header: int | None = None,
    skip_bad_rows: bool = False,
    firmware: bool = False,
    threads: int = 0,
    optimize: bool = True,
    memory_budget: int = 0,
    time_limit: float = 0,
    **edits: Unpack[ModelEdits],
) -> dict[str, Any]:
    """Scores a model on a file, a folder or the arrays `(x, y)`. Returns what `tercel eval --json` prints."""
    if not isinstance(time_limit, Real):
        raise wrong_type("time_limit", "a number of seconds", time_limit)
    options = {
        "mode": choice("mode", mode, "categorical", "binary", "regression", None),
        "threshold": _threshold(threshold),
        "columns": _column_names("column", column),
        "features": _feature_names(features),
        "maxlen": 0 if maxlen is None else whole_number("maxlen", maxlen, 1, _core.LONGEST_MAXLEN),
        "pads_at_end": choice("pad", pad, "front", "end") == "end",
        "encoding": encoding,
        "decimal_mark": {"point": ".", "comma": ",", "": ""}[
            choice("decimal", decimal, "point", "comma", None)
        ],
        "header_lines": whole_number_or_none("header", header),
        "skips_bad_rows": bool(skip_bad_rows),
        "firmware": bool(firmware),
        "threads": whole_number("threads", threads, 0, _MOST_THREADS),
        "optimize": bool(optimize),
        "memory_budget": whole_number("memory_budget", memory_budget),
        "time_limit": float(time_limit),
    }
    result = _delivered(_core.evaluate_job(model, checked_edits("evaluate", edits), _data_set(data), options))
    if result["mode"] == "regression":
        _restore_numbers(result)
    return result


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
