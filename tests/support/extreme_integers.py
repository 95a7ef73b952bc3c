"""The runs of limits/test_indices.py. They are here so that a confined process can import them."""

import contextlib

import numpy as np

import tercel
from support.oracle import with_header

EXTREMES = (0, -1, 1000, -1000, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63))


def with_extremes(feeds):
    for name, values in feeds.items():
        if not isinstance(values, np.ndarray) or values.dtype.kind != "i" or values.size == 0:
            continue
        for extreme in np.int64(EXTREMES).astype(values.dtype):
            for position in {0, values.size - 1}:
                changed = values.copy()
                changed.flat[position] = extreme
                yield feeds | {name: changed}


def outlive_extremes(cases, optimize):
    """Expects each case's own result after the runs with extreme inputs, and returns how many those were."""
    runs = 0
    for case in cases:
        feeds = case.feeds()
        session = tercel.Session(case.binary, threads=1, optimize=optimize, memory_budget=4 << 20)
        for changed in with_extremes(feeds):
            runs += 1
            with contextlib.suppress(tercel.Error):
                session.run(None, changed)
        case.check(session.run(None, feeds))
    return runs


def divide_lowest(operator, dtype, divisors):
    """For each divisor in turn, what one session makes of the type's lowest value, or its error."""
    text = with_header(f"g ({dtype} a, {dtype} b) => (y) {{ y = {operator}(a, b) }}")
    session = tercel.Session(text.encode(), threads=1)
    lowest = np.array(np.iinfo(dtype).min, dtype)

    def divide(divisor):
        try:
            return session.run(None, {"a": lowest, "b": np.array(divisor, dtype)})[0]
        except tercel.Error as error:
            return str(error)

    return [divide(divisor) for divisor in divisors]
