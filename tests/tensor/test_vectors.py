"""NumPy's answers for the Tensor of C++ and that of Java. Run this file to write vectors.txt again.

A line is `operation arguments | input | results`. A tensor is its type, its shape and its elements.
"""

from pathlib import Path

import numpy as np

VECTORS = Path(__file__).with_name("vectors.txt")
INF, NAN = np.inf, np.nan
TENSORS = [
    np.float32([0.5, -2, 3.25, 3.25, 1]),
    np.float32([[1000, 1000, -INF], [-1000, -1001, -1000]]),
    np.float32([[INF, NAN, NAN, 1], [-0.0, 0, -1, -0.0], [-INF] * 4]),
    np.float32(np.arange(24) * 7 % 11 - 5).reshape(2, 3, 4) / 4,
    np.int64([[2**53, 2**53 + 1, -(2**63)], [-1, 2**63 - 1, 2**63 - 2]]),
    np.int32(np.arange(12) * 5 % 7 - 3).reshape(2, 1, 3, 2),
    np.uint8([[127, 128, 255], [0, 200, 200]]),
    np.array([[False, True, True], [False, False, False]]),
    np.zeros((0, 3), np.float32),
]


def type_name(x):
    return "float" if x.dtype == np.float32 else x.dtype.name


def words(x):
    return [f"{value:.9g}" if x.dtype == np.float32 else str(int(value)) for value in x.flat]


def field(x):
    if isinstance(x, str):
        return x
    return " ".join([type_name(x), str(list(x.shape)).replace(" ", ""), *words(x)])


def descending(x):
    """NumPy sorts NaN last. Sorting each row backwards gives ties to the lower index."""
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]


def cases(x):
    yield "bytes", [np.frombuffer(x.tobytes(), np.uint8)]
    yield "flatten", [x.ravel()]
    yield f"reshape -1 {x.shape[-1]} 1", [x.reshape(-1, x.shape[-1], 1)]
    yield "reshape 7 -1 -1", ["error"]
    yield "reshape 7", ["error"]
    yield "argmax", [np.asarray(x.argmax(-1))]
    for k in (0, 2, 9):
        order = descending(x)[..., :k]
        yield f"topk {k}", [np.take_along_axis(x, order, -1), order]
    yield "topk -1", ["error"]
    for axis, start, end in [*((i, n // 2, n) for i, n in enumerate(x.shape)), (-1, 0, 1), (-1, 1, 1)]:
        yield f"slice {axis} {start} {end}", [x.take(np.arange(start, end), axis)]
    yield f"slice {x.ndim} 0 0", ["error"]
    yield "slice -1 1 0", ["error"]
    if x.dtype != np.float32:
        yield "softmax", ["error"]
    else:
        with np.errstate(invalid="ignore"):
            powers = np.exp(np.float64(x) - x.max(-1, keepdims=True))
        yield "softmax", [np.float32(powers / powers.sum(-1, keepdims=True))]
    if np.isfinite(x).all():
        shown = [str(value).lower() for value in x.flat] if x.dtype == bool else words(x)
        yield "text", [f"{type_name(x)}{list(x.shape)} {{{', '.join(shown[:10] + ['...'] * (x.size > 10))}}}"]


def vectors():
    return "".join(
        " | ".join(map(field, [operation, x, *results])) + "\n"
        for x in TENSORS
        for operation, results in cases(x)
    )


def test_the_file_holds_numpys_answers():
    assert VECTORS.read_text() == vectors()


if __name__ == "__main__":
    VECTORS.write_text(vectors())
