"""How Python's values get into a model and out of it."""

import array
import gc
import sys

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import tercel
from support.compare import assert_same
from support.oracle import random, with_header

NUMBER_TYPES = {
    name.lower(): helper.tensor_dtype_to_np_dtype(number)
    for name, number in TensorProto.DataType.items()
    if name not in ("UNDEFINED", "STRING")
}

TWICE = "g (float[N] x) => (float[M] y) { y = Concat<axis = 0>(x, x) }"


def session_for(text):
    return tercel.Session(with_header(text, opset=25).encode())


def echo(declared, value):
    """What comes back from a model whose output is its input."""
    return session_for(f"g ({declared} x) => ({declared} x) {{}}").run(None, {"x": value})[0]


def unaligned(values):
    moved = np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)
    assert not moved.flags.aligned
    return moved


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (40, 40)], ids=str)
@pytest.mark.parametrize("name", NUMBER_TYPES)
def test_each_element_type_keeps_its_bits(name, shape):
    values = random(shape, NUMBER_TYPES[name], low=0.1 if name == "float8e8m0" else None)
    result = echo(f"{name}[]", values)
    assert (result.dtype, result.shape, result.tobytes()) == (values.dtype, shape, values.tobytes())


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x[::2, 1:],
        lambda x: x[::-1],
        np.asfortranarray,
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: x.astype(x.dtype.newbyteorder()),
        lambda x: np.frombuffer(x.tobytes(), x.dtype),
        unaligned,
        lambda x: x[1, 1],
        lambda x: x.view(np.recarray),
    ],
    ids=[
        "strided",
        "reversed",
        "fortran",
        "broadcast",
        "swapped",
        "read-only",
        "unaligned",
        "scalar",
        "subclass",
    ],
)
@pytest.mark.parametrize("name", ["float", "int64", "complex128"])
def test_any_layout(name, arrange):
    values = arrange(random([4, 5], NUMBER_TYPES[name]))
    assert_same(echo(f"{name}[]", values), np.array(values.tolist(), NUMBER_TYPES[name]), 0, 0)


def test_both_of_numpys_int64_types():
    assert_same(echo("int64[2]", np.array([1, -2], np.longlong)), np.int64([1, -2]))


def test_any_buffer_keeps_its_own_type():
    assert_same(echo("float[2]", array.array("f", [1, 2])), np.float32([1, 2]))
    with pytest.raises(ValueError, match="double"):
        echo("float[2]", array.array("d", [1, 2]))


def test_bits_that_numpy_ignores_are_cleared():
    assert echo("bool[3]", np.uint8([0, 1, 254]).view(bool)).tobytes() == bytes([0, 1, 1])
    assert echo("int4[2]", np.int8([-1, 3]).view(ml_dtypes.int4)).tobytes() == bytes([15, 3])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("float", [[0.1, 2], [float("nan"), float("-inf")]]),
        ("float", 3),
        ("float", (True, False)),
        ("float", []),
        ("int32", [[], []]),
        ("int8", [-128, 127]),
        ("int64", range(3)),
        ("uint64", [1, 2**64 - 1]),
        ("bool", True),
        ("bfloat16", [1.5, -2]),
        ("float4e2m1", [-6, 0.5, 6]),
        ("float8e4m3fn", [448, np.nan]),
        ("int4", [-8, 7]),
        ("complex64", [1, 2j]),
    ],
)
def test_plain_values_take_the_inputs_type(name, value):
    assert_same(echo(f"{name}[]", value), np.array(value, NUMBER_TYPES[name]), 0, 0)


def test_plain_values_take_the_type_of_an_input_with_a_default():
    model = with_header("g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    session, feeds = tercel.Session(model), {"x": [1, 2], "w": [10, 20]}
    assert_same(session.run(None, feeds), [np.float32([11, 22])])
    for subject in (model, session):
        assert tercel.report(tercel.profile(subject, feeds, runs=1))["tasks"] == 1


def test_plain_values_take_the_type_of_an_input_with_a_sparse_default():
    default = "sparse_tensor(float[2]) w = {values: float[1] {5}, indices: int64[1] {1}}"
    model = with_header(f"g (float[2] x, float[2] w) => (float[2] y) <{default}> {{ y = Add(x, w) }}")
    assert_same(tercel.Session(model).run(None, {"x": [1, 2], "w": [10, 20]}), [np.float32([11, 22])])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("int64", [1, 2.5], "float values"),
        ("bool", [0, 2], "int values"),
        ("float", [1j], "complex values"),
        ("uint8", [1, -1], "-1 is outside"),
        ("int4", [8], "8 is outside"),
        ("int64", [2**63, 0], "9223372036854775808 is outside"),
        ("float16", [1e6], "1000000.0 is outside"),
        ("float4e2m1", [6, -100], "-100 is outside"),
        ("float4e2m1", [np.nan], "nan is outside"),
        ("float8e4m3fn", [np.inf], "inf is outside"),
        ("float", ["1"], "not all numbers"),
        ("float", [1, None], "not all numbers"),
        ("float", [[1], [2, 3]], "shape"),
        ("float", np.float64(1), "double"),
        ("float", np.array([1.0], object), "holds float"),
        ("string", ["a", 1], "holds int"),
        ("string", np.array(["\ud800"], object), "surrogate"),
    ],
)
def test_nothing_is_lost_silently(name, value, message):
    with pytest.raises(tercel.Error, match=f"'x'.*{message}"):
        echo(f"{name}[]", value)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x.astype(str),
        lambda x: x.astype(np.dtypes.StringDType()),
        lambda x: np.strings.encode(x.astype(str), "utf-8"),
        np.asfortranarray,
        np.ndarray.tolist,
    ],
    ids=["object", "str_", "StringDType", "bytes_", "fortran", "list"],
)
def test_strings(form):
    texts = np.array([["", "naïve"], ["a\0b", "鷹" * 100]], dtype=object)
    assert_same(echo("string[2, 2]", form(texts)), texts)


def test_a_string_that_is_not_utf8_survives():
    assert echo("string", b"a\xff").item().encode(errors="surrogateescape") == b"a\xff"
    assert echo("string", "a\udcff").item() == "a\udcff"


def test_sequences():
    items = [random([2, 3]).T, random([400])]
    assert_same(echo("seq(float[])", items), items)
    assert_same(echo("seq(float[])", ([1, 2], 3)), [np.float32([1, 2]), np.float32(3)])
    assert echo("seq(float[])", []) == []


def test_maps():
    assert echo("map(string, float)", {"a": 0.5, "b": 2}) == {"a": 0.5, "b": 2.0}
    assert echo("map(int64, string)", {3: "c"}) == {3: "c"}
    assert echo("seq(map(int64, float))", [{1: 0.25}, {}]) == [{1: 0.25}, {}]


def test_optionals():
    assert echo("optional(float[2])", None) is None
    assert_same(echo("optional(float[2])", [1, 2]), np.float32([1, 2]))
    assert_same(echo("optional(seq(int32[1]))", [[5]]), [np.int32([5])])


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize("form", [list, tuple], ids=["lean path", "general path"])
def test_each_result_is_the_callers_own(size, form):
    ones = ", ".join(["1"] * size)
    session = session_for(f"""
        g (int64[N] x) => (int64[N] x, float[N] w, float[N] y, float[N] z) <float[{size}] w = {{{ones}}}> {{
            y = Gather(w, x)
            z = Identity(y)
        }}""")
    x = np.zeros(size, np.int64)
    names = form("xwyzy")
    for _ in range(2):
        for result, expected in zip(session.run(names, {"x": x}), [0, 1, 1, 1, 1], strict=True):
            assert (result == expected).all()
            result += 10
    assert not x.any()


def test_a_large_result_is_not_copied_and_outlives_its_session():
    x = random([5000])
    (y,) = session_for(TWICE).run(None, {"x": x})
    gc.collect()
    assert not y.flags.owndata
    assert_same(y, np.r_[x, x])


def test_a_call_leaks_no_references():
    session = session_for(TWICE)
    x = random([5000])

    def call_in_each_way():
        for value in (x, x[::2], [1.0]):
            session.run(None, {"x": value})
        with pytest.raises(tercel.Error):
            session.run(None, {"x": x, "other": x})

    call_in_each_way()
    gc.collect()
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(20):
        call_in_each_way()
    gc.collect()
    after = sys.getrefcount(x), sys.getrefcount(x.dtype)
    assert after == before
