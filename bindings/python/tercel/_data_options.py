"""The keyword arguments of the functions that run a model on data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal

from tercel import _core
from tercel._arguments import (
    ModelEdits,
    checked_edits,
    choice,
    whole_number,
    whole_number_or_none,
    wrong_type,
)
from tercel._errors import InvalidArgumentError

_MOST_THREADS = 1024


class DataOptions(ModelEdits, total=False):
    column: str | int | Sequence[str | int] | None
    features: Iterable[str | int] | None
    window: int | None
    hop: int | None
    maxlen: int | None
    pad: Literal["front", "end"]
    encoding: str
    decimal: Literal["point", "comma"] | None
    header: int | None
    skip_bad_rows: bool
    threads: int
    optimize: bool
    memory_budget: int
    time_limit: float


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


def _length(name: str, given: object) -> int:
    return 0 if given is None else whole_number(name, given, 1, _core.LONGEST_MAXLEN)


def checked_data_options(function: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The edits to the model, and the rest, both as the extension takes them."""
    rest: Any = dict(options)
    time_limit = rest.pop("time_limit", 0)
    if not isinstance(time_limit, Real):
        raise wrong_type("time_limit", "a number of seconds", time_limit)
    decimal = choice("decimal", rest.pop("decimal", None), "point", "comma", None)
    given = {
        "columns": _column_names("column", rest.pop("column", None)),
        "features": _feature_names(rest.pop("features", None)),
        **{name: _length(name, rest.pop(name, None)) for name in ("window", "hop", "maxlen")},
        "pads_at_end": choice("pad", rest.pop("pad", "front"), "front", "end") == "end",
        "encoding": rest.pop("encoding", "utf-8"),
        "decimal_mark": {"point": ".", "comma": ",", "": ""}[decimal],
        "header_lines": whole_number_or_none("header", rest.pop("header", None)),
        "skips_bad_rows": bool(rest.pop("skip_bad_rows", False)),
        "threads": whole_number("threads", rest.pop("threads", 0), 0, _MOST_THREADS),
        "optimize": bool(rest.pop("optimize", True)),
        "memory_budget": whole_number("memory_budget", rest.pop("memory_budget", 0)),
        "time_limit": float(time_limit),
    }
    return checked_edits(function, rest), given
