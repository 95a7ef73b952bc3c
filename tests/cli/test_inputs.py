"""How files become a model's inputs."""

from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from support.command import DIGITS, error_of, save_array, save_model, tercel, tercel_json

FIRST, SECOND = np.float32([1, 2]), np.float32([3, 4])


@pytest.fixture
def pair():
    """A model that gives back its two inputs, and files that hold them."""
    for name in ("1.npy", "left.npy", "lr=0.1.npy"):
        save_array(name, FIRST)
    for name in ("2.npy", "right.npy"):
        save_array(name, SECOND)
    np.savez("named.npz", right=SECOND, left=FIRST)
    np.savez_compressed("unnamed.npz", FIRST, SECOND)
    np.savez("single.npz", anything=FIRST)
    np.savez("typo.npz", left=FIRST, rigth=SECOND)
    Path("2.pb").write_bytes(numpy_helper.from_array(SECOND, "right").SerializeToString())
    return save_model(
        "g (float[2] left, float[2] right) => (float[2] a, float[2] b)"
        "{ a = Identity(left) b = Identity(right) }"
    )


def identity(element_type):
    return save_model(f"g ({element_type}[N] x) => ({element_type}[N] y) {{ y = Identity(x) }}")


def values_of(*arguments):
    return [output["value"] for output in tercel_json("run", *arguments)["outputs"]]


@pytest.mark.parametrize(
    "inputs",
    [
        "-i 1.npy 2.npy",
        "-i 1.npy --input 2.npy",
        "-i right=2.npy left=1.npy",
        "-i 2.npy -i left=1.npy",
        "-i right.npy left.npy",
        "-i named.npz",
        "-i unnamed.npz",
        "-i single.npz 2.npy",
        "-i left=named.npz 2.npy",
        "-i 2.pb 1.npy",
        "-i lr=0.1.npy 2.npy",
        "-i 2.npy left=lr=0.1.npy",
    ],
)
def test_arrays_go_by_name_or_else_by_position(pair, inputs):
    assert values_of(pair, *inputs.split()) == [FIRST.tolist(), SECOND.tolist()]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("", "input 'left' (float[2]) is missing"),
        ("-i 1.npy", "-i right=FILE"),
        ("-i 1.npy 2.npy lr=0.1.npy", "no input is left for lr=0.1.npy"),
        ("-i left=1.npy left=2.npy", "'left' is given twice, by 1.npy and by 2.npy"),
        ("-i named.npz right=2.npy", "'right' is given twice"),
        ("-i rigth=2.npy 1.npy", "did you mean 'right'?"),
        ("-i typo.npz", "did you mean 'right'?"),
        ("-i left=unnamed.npz 2.npy", "holds 2 arrays"),
        ("-i left=absent.npy 2.npy", "absent.npy"),
        ("-i model.onnx 2.npy", "a model, not an array"),
    ],
)
def test_a_mismatch_says_what_to_do(pair, inputs, message):
    assert message in error_of("run", pair, *inputs.split())


def test_an_argument_with_two_readings_is_refused(pair):
    save_array("left=2.npy", FIRST)
    assert "./left=2.npy" in error_of("run", pair, "-i", "left=2.npy", "2.npy")
    assert values_of(pair, "-i", "./left=2.npy", "2.npy") == [FIRST.tolist(), SECOND.tolist()]
    assert values_of(pair, "-i", "left=./2.npy", "1.npy") == [SECOND.tolist(), FIRST.tolist()]


def test_a_default_value_is_replaced_only_by_name():
    model = save_model("g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {7, 8}> { y = Identity(w) }")
    first = save_array("1.npy", FIRST)
    assert values_of(model, "-i", first) == [[7, 8]]
    assert values_of(model, "-i", first, f"w={first}") == [FIRST.tolist()]
    assert "no input is left" in error_of("run", model, "-i", first, first)


def test_a_wrong_shape_states_both():
    error = error_of("run", identity("float"), "--dim", "N=3", "-i", save_array("x.npy", FIRST))
    assert "[3]" in error
    assert "[2]" in error


@pytest.mark.parametrize(
    ("element_type", "wanted", "given"),
    [
        ("float", np.float32, np.float64([0.1, -1e-60, 3e38, np.inf, np.nan])),
        ("float16", np.float16, np.float32([0.1, 65504, 1e-9])),
        ("float", np.float32, np.int64([0, -5, 1 << 24])),
        ("int32", np.int32, np.int64([-(2**31), 2**31 - 1])),
        ("int64", np.int64, np.int32([1, -2])),
        ("int64", np.int64, np.float64([1, 0])),
    ],
)
def test_numpys_default_types_are_converted_with_a_note(element_type, wanted, given):
    result = tercel(
        "run", identity(element_type), "-i", save_array("x.npy", given, given.dtype), "-o", "y.npz"
    )
    assert "note: " in result.stderr
    np.testing.assert_array_equal(np.load("y.npz")["y"], given.astype(wanted), strict=True)


@pytest.mark.parametrize(
    ("element_type", "given", "message"),
    [
        ("float", np.float64([0, 1e39]), "element 1, which is 1e+39"),
        ("int32", np.int64([2**31]), "2147483648"),
        ("uint64", np.int64([-1]), "-1"),
        ("double", np.int64([2**53 + 1]), "9007199254740993"),
        ("int64", np.float64([0.5]), "0.5"),
        ("int64", np.float64([np.nan]), "nan"),
        ("float", np.uint8([255]), "convert it first"),
    ],
)
def test_a_conversion_that_loses_more_is_refused(element_type, given, message):
    assert message in error_of("run", identity(element_type), "-i", save_array("x.npy", given, given.dtype))


@pytest.mark.parametrize(
    ("declared", "given", "ending"),
    [
        ("N, 3, 4", (3, 4), "add a batch axis in front"),
        ("N, 3, 4, 5", (2, 4, 5, 3), "transpose them to axis 1"),
        ("N, 4, 5, 3", (2, 3, 4, 5), "transpose them to the end"),
        ("N, 4, 5, 3", (2, 4, 5, 1), "but has [2, 4, 5, 1]"),
    ],
)
def test_a_usual_slip_in_a_shape_comes_with_its_remedy(declared, given, ending):
    model = save_model(f"g (float[{declared}] x) => (float[{declared}] y) {{ y = Neg(x) }}")
    assert error_of("run", model, "-i", save_array("x.npy", np.zeros(given))).endswith(ending + "\n")


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0\x00\x10JFIF"])
@pytest.mark.parametrize("arguments", [["run", DIGITS, "-i"], ["eval", DIGITS]], ids=["run", "eval"])
def test_a_damaged_picture_is_refused_by_name(arguments, start):
    Path("photo").write_bytes(start)
    assert "error: photo: " in error_of(*arguments, "photo")
