"""What `tercel run` gives back."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.command import (
    DIGIT_SAMPLES,
    DIGITS,
    error_of,
    on_terminal,
    save_array,
    save_model,
    tercel,
    tercel_json,
)
from support.compare import assert_same
from support.oracle import run_oracle
from support.paths import BUILD_DIR, COMMAND

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def echo(values, element_type="float", dtype=np.float32):
    """The arguments that run a model whose output is `values`."""
    declared = f"{element_type}{list(np.shape(values)) or ''}"
    model = save_model(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    return "run", model, "-i", save_array("x.npy", values, dtype)


def digit_probabilities():
    return run_oracle(onnx.load(DIGITS), {"image": np.load(DIGIT_SAMPLES)})[0]


@pytest.mark.parametrize("options", ["", "--no-optimize", "--threads 2"])
def test_saved_outputs_agree_with_onnxruntime(options):
    result = tercel("run", DIGITS, "-i", DIGIT_SAMPLES, "-o", "out.npz", *options.split())
    assert result.stdout == result.stderr == ""
    assert_same(np.load("out.npz")["probabilities"], digit_probabilities())


@pytest.mark.parametrize(
    ("element_type", "dtype", "values"),
    [
        ("float", np.float32, [[0.1, -2.5e-20], [3, 1e30]]),
        ("double", np.float64, 1 / 3),
        ("int64", np.int64, [-(2**63), 2**63 - 1]),
        ("uint64", np.uint64, [2**64 - 1]),
        ("bool", bool, [True, False]),
        ("string", str, ['a "b"\n', "層", "nan"]),
        ("float", np.float32, []),
    ],
)
def test_json_holds_the_exact_values(element_type, dtype, values):
    expected = {
        "name": "y",
        "type": f"tensor({element_type})",
        "shape": list(np.shape(values)),
        "value": values,
    }
    assert tercel_json(*echo(values, element_type, dtype)) == {"outputs": [expected]}


def test_json_spells_out_what_it_has_no_number_for():
    (output,) = tercel_json(*echo([np.nan, -np.nan, np.inf, -np.inf]))["outputs"]
    assert output["value"] == ["NaN", "NaN", "Infinity", "-Infinity"]


def test_text_lines_up_the_rows():
    assert tercel(*echo([[1, 2.5], [-3, 4]])).stdout == "y: float[2, 2]\n  [0]    1  2.5\n  [1]   -3    4\n"


def test_text_wraps_on_a_terminal():
    lines = on_terminal(*echo(np.arange(100)), columns=40, NO_COLOR="1").splitlines()
    assert max(map(len, lines)) <= 40
    assert " ".join(lines[1:]).split() == [str(i) for i in range(100)]


def test_text_leaves_out_the_middle_of_a_large_tensor():
    result = tercel(*echo(np.arange(10000).reshape(2, 50, 100)))
    assert result.stdout.endswith("[1, 49]  9900  9901  9902   ...  9997  9998  9999\n")
    assert "left out" in result.stderr


def test_top_agrees_with_onnxruntime():
    (output,) = tercel_json("run", DIGITS, "-i", DIGIT_SAMPLES, "--top", 3)["outputs"]
    for best, scores in zip(output["top"], digit_probabilities(), strict=True):
        order = np.argsort(-scores)[:3]
        assert [(each["class"], each["label"]) for each in best] == [(i, NAMES[i]) for i in order]
        assert [each["score"] for each in best] == pytest.approx(scores[order], abs=1e-5)


def test_top_looks_past_trailing_axes_and_breaks_ties_by_index():
    lines = tercel(
        *echo(np.reshape([1, 5, 5], [1, 3, 1, 1])), "--top", 9, "--labels", "a, b,c"
    ).stdout.splitlines()
    assert [line.split()[-3:] for line in lines[2:]] == [["1", "b", "5"], ["2", "c", "5"], ["0", "a", "1"]]


def test_top_needs_scores_and_a_label_for_each_class():
    assert "3 classes, but has 2 labels" in error_of(*echo([1, 2, 3]), "--top", 1, "--labels", "a,b")
    assert "scores" in error_of(*echo(["a"], "string", str), "--top", 1)


def test_a_sequence_of_maps():
    model = save_model("""g (float[2, 2] x) => (seq(map(string, float)) y) {
        y = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(x)
    }""")
    run = "run", model, "-i", save_array("x.npy", [[1, 2], [4, 3]])
    assert tercel_json(*run)["outputs"][0]["value"] == [{"cat": 1, "dog": 2}, {"cat": 4, "dog": 3}]
    assert "y[1]: a map of 2 keys\n  cat  4\n  dog  3\n" in tercel(*run).stdout
    assert [best["label"] for (best,) in tercel_json(*run, "--top", 1)["outputs"][0]["top"]] == ["dog", "cat"]
    tercel(*run, "-o", "y.npz")
    assert np.load("y.npz")["y.1.keys"].tolist() == ["cat", "dog"]
    assert np.load("y.npz")["y.1.values"].tolist() == [4, 3]


def test_warnings_go_to_standard_error():
    model = save_model("g (float[2] x) => (float[3] y) { y = Identity(x) }")
    result = tercel("run", model, "-i", save_array("x.npy", [1, 2]))
    assert result.stderr.startswith("warning: output 'y' is declared with shape [3]")
    assert result.stdout == "y: float[2]\n  1  2\n"


def test_the_demo_shows_what_onnxruntime_answers():
    shown = subprocess.check_output([DIGITS.with_name("demo.sh"), COMMAND], text=True)
    answers, _, scores = shown.partition("$ tercel eval")
    assert "accuracy" in scores.lower()
    assert "digits" in Path(shown.splitlines()[-1].partition(": ")[2]).read_text()
    assert [word for word in answers.split() if word in NAMES] == [
        NAMES[i] for i in digit_probabilities().argmax(1)
    ]


def test_the_cpp_example_reads_its_seven():
    assert subprocess.check_output([BUILD_DIR / "examples" / "classify_digit", DIGITS]).startswith(b"seven ")
