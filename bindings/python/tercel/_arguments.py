"""Checks of keyword arguments, so that the extension gets only plain numbers, lists and dicts."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from tercel._errors import ArgumentTypeError, InvalidArgumentError


class ModelEdits(TypedDict, total=False):
    """The keyword arguments that change a model once it is loaded, as the flags of the same names do."""

    dims: Mapping[str, int] | None
    shapes: Mapping[str, Sequence[int]] | None
    labels: Iterable[str] | str | os.PathLike[str] | None
    mean: ArrayLike | None
    std: ArrayLike | None
    scale: ArrayLike | None
    state: Mapping[str, str] | None
    pixels: str | None
    channels: Literal["rgb", "bgr"] | int | None
    layout: Literal["channels-first", "channels-last"] | None
    resize: Literal["bilinear", "bicubic", "lanczos", "nearest"] | None
    crop: float | Literal["none"] | None
    sample_rate: int | None
    reset: Literal["recording", "window"] | None
    allow_newer_opset: bool


def wrong_type(name: str, expected: str, given: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name} must be {expected}, not {type(given).__name__}")


def whole_number(name: str, given: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(given)
    except TypeError:
        raise wrong_type(name, "a whole number", given) from None
    if not least <= number <= most:
        raise InvalidArgumentError(f"{name} is {number}, but must be from {least} to {most}")
    return number


def whole_number_or_none(name: str, given: Any) -> int | None:
    return None if given is None else whole_number(name, given)


def finite_numbers(name: str, given: ArrayLike | None) -> list[float]:
    if given is None:
        return []
    try:
        numbers = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise wrong_type(name, "a number or a list of numbers", given) from None
    if numbers.size == 0 or not np.isfinite(numbers).all():
        raise InvalidArgumentError(f"{name} must hold finite numbers, but is {given!r}")
    return [float(number) for number in numbers.flat]


def choice(name: str, given: object, *choices: str | None) -> str:
    """Returns "" for None."""
    if given not in choices:
        raise InvalidArgumentError(f"{name} is {given!r}, but must be one of {', '.join(map(repr, choices))}")
    return str(given or "")


def _items(name: str, given: object) -> list[Any]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise wrong_type(name, "a list", given)
    return list(given)


def _entries(name: str, given: object) -> Iterable[tuple[Any, Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise wrong_type(name, "a dict", given)
    return (given or {}).items()


def _labels(labels: object) -> object:
    """A list of names, or the path of a file with one on each line."""
    if isinstance(labels, os.PathLike) or (isinstance(labels, str) and os.path.isfile(labels)):
        return labels
    if isinstance(labels, str):
        raise wrong_type("labels", "a list, or the path of a file", labels)
    names = [] if labels is None else _items("labels", labels)
    if "" in names:
        raise InvalidArgumentError(f"a label must not be empty, but labels is {names}")
    return names


def _preprocessing(edits: Mapping[str, object]) -> dict[str, str]:
    names = "pixels", "channels", "layout", "resize", "crop", "sample_rate", "reset"
    return {name: str(edits[name]) for name in names if edits.get(name) is not None}


def checked_edits(function: str, edits: ModelEdits) -> dict[str, Any]:
    for name in edits.keys() - ModelEdits.__optional_keys__:
        raise ArgumentTypeError(f"{function}() got an unexpected keyword argument '{name}'")
    return {
        "dims": {key: whole_number(f"dims['{key}']", n) for key, n in _entries("dims", edits.get("dims"))},
        "shapes": {
            key: [whole_number(f"a size in shapes['{key}']", n) for n in _items(f"shapes['{key}']", sizes)]
            for key, sizes in _entries("shapes", edits.get("shapes"))
        },
        "labels": _labels(edits.get("labels")),
        "preprocessing": _preprocessing(edits),
        "mean": finite_numbers("mean", edits.get("mean")),
        "std": finite_numbers("std", edits.get("std")),
        "scale": finite_numbers("scale", edits.get("scale")),
        "state": dict(_entries("state", edits.get("state"))),
        "allow_newer_opset": bool(edits.get("allow_newer_opset")),
    }
