"""Arrays from the inputs that are not arrays yet. The extension adds the input's name to a ValueError."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PLAIN_TYPES = (list, tuple, range, bool, int, float, complex, str, bytes)

# A number may move to a later kind, never to an earlier one.
_KINDS = ("bool", "int", "float", "complex")


def to_array(value: object, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    """Plain Python values take `dtype`. Whatever has an element type of its own keeps it."""
    if dtype is None or isinstance(value, np.generic) or not isinstance(value, _PLAIN_TYPES):
        array = np.asarray(value)
        if array.dtype == object and array.ndim == 0:
            raise ValueError(f"cannot make a tensor from {type(value).__name__}; pass a NumPy array")
        return array
    if dtype.kind == "O":
        return np.array(value, dtype=object)
    array = np.asarray(value)
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if array.dtype.kind in "fO" and _kind(dtype) == _KINDS.index("int"):
        # NumPy finds no integer type for a mix of small numbers and ones beyond int64.
        objects = np.array(value, dtype=object)
        if all(isinstance(item, int) for item in objects.flat):
            return _integers_as(objects, dtype)
    return _numbers_as(array, dtype)


def _kind(dtype: np.dtype[Any]) -> int | None:
    """Goes by the name, because ml_dtypes gives most of its types the kind of raw bytes."""
    return next((position for position, kind in enumerate(_KINDS) if kind in dtype.name), None)


def _integers_as(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind in "iu":
        limits: Any = np.iinfo(dtype)
    else:
        import ml_dtypes

        limits = ml_dtypes.iinfo(dtype)
    for extreme in (int(array.min()), int(array.max())):
        if not limits.min <= extreme <= limits.max:
            raise ValueError(f"{extreme} is outside the range of {dtype}, {limits.min} to {limits.max}")
    return array.astype(dtype)


def _numbers_as(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    given, wanted = _kind(array.dtype), _kind(dtype)
    if given is None or wanted is None:
        raise ValueError("the values given are not all numbers that NumPy can hold")
    if _KINDS[wanted] == "bool" and _KINDS[given] == "int" and np.isin(array, (0, 1)).all():
        return array.astype(dtype)
    if given > wanted:
        raise ValueError(f"{_KINDS[given]} values were given, which {dtype} cannot hold")
    if _KINDS[wanted] == "bool":
        return array
    return _integers_as(array, dtype) if _KINDS[wanted] == "int" else _floats_as(array, dtype)


def _floats_as(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
        # Some narrow types have no infinity or no NaN, and give NaN or their largest number instead.
        largest = np.abs(np.array(np.inf).astype(dtype).astype(np.complex128))
        lost = (np.isnan(array) != np.isnan(result)) | (np.isinf(array) != np.isinf(result))
        lost |= np.abs(array) > largest
    if lost.any():
        raise ValueError(f"{array[lost][0]} is outside the range of {dtype}")
    return result
