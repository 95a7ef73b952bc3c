"""`inspect`, `convert`, `evaluate` and `compile` must give what the commands give."""

import builtins
import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from sklearn.metrics import confusion_matrix

import tercel
from support import command
from support.command import DIGITS, tercel_json
from support.keras_files import h5_bytes
from support.oracle import with_header

TEXT = with_header("g (float[N, 2] x) => (float[N, 2] y) { y = Neg(x) }")
TABLE = DIGITS.with_name("held_out.csv")
EDITS = {"dims": {"N": 3}, "labels": ["a", "b"], "mean": np.float32([1, 2]), "std": 4, "scale": [0.5]}
FLAGS = ["--dim", "N=3", "--labels", "a,b", "--mean", "1,2", "--std", "4", "--scale", "0.5"]


@pytest.fixture(autouse=True)
def _folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.onnxtxt").write_text(TEXT)


@pytest.mark.parametrize("model", ["g.onnxtxt", TEXT, " ".join(TEXT.split()), onnx.parser.parse_model(TEXT)])
def test_each_form_of_a_model(model):
    assert tercel.Session(model).run(None, {"x": [[1, 2]]})[0].tolist() == [[-1, -2]]
    assert tercel.inspect(model)["types"] == {"Neg": 1}
    assert tercel.report(tercel.profile(model, {"x": [[1, 2]]}, runs=1), model=model)["tasks"] == 1


def test_text_is_told_from_a_path():
    assert tercel.Session(str(Path("g.onnxtxt").rename("a=>b"))).get_inputs()[0].name == "x"
    with pytest.raises(ValueError, match="1:"):
        tercel.Session("g (float x) =>")
    with pytest.raises(TypeError, match="GraphProto"):
        tercel.Session(onnx.parser.parse_model(TEXT).graph)


def test_inspect():
    assert tercel.inspect("g.onnxtxt", ops=True, **EDITS) == tercel_json(
        "inspect", "g.onnxtxt", "--ops", *FLAGS
    )
    assert tercel.inspect(TEXT, shapes={"x": (5, 2)})["outputs"][0]["shape"] == [5, 2]


def test_convert():
    tercel.convert(TEXT, "ours.onnx", **EDITS)
    (y,) = onnxruntime.InferenceSession("ours.onnx").run(None, {"x": np.full((3, 2), 10, np.float32)})
    assert y.tolist() == [[-1.125, -1]] * 3
    with pytest.warns(UserWarning, match="3 labels") as caught:
        tercel.convert(TEXT, "ours.onnx", labels=["a", "b", "c"])
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore")
def test_convert_to_keras_lite():
    Path("model.h5").write_bytes(h5_bytes())
    tercel.convert("model.h5", "ours.json", mean=2)
    command.tercel("convert", "model.h5", "theirs.json", "--mean", 2)
    assert Path("ours.json").read_text() == Path("theirs.json").read_text()
    with pytest.raises(ValueError, match="as a path"):
        tercel.convert(h5_bytes(), "ours.json")


def test_evaluate_a_file_and_arrays():
    expected = tercel_json("eval", DIGITS, TABLE, "--column", "digit")
    assert tercel.evaluate(DIGITS, TABLE, column="digit") == expected

    table = np.loadtxt(TABLE, np.float32, delimiter=",", skiprows=1)
    x, y = table[:, 1:].reshape(-1, 8, 8), table[:, 0].astype(int)
    oracle = onnxruntime.InferenceSession(DIGITS)
    predicted = oracle.run(None, {oracle.get_inputs()[0].name: x})[0].argmax(axis=1)
    result = tercel.evaluate(DIGITS, (x, y))
    assert result.keys() == expected.keys()
    assert result["confusion"] == confusion_matrix(y, predicted).tolist()
    assert all(row["file"] is None and y[row["line"]] != predicted[row["line"]] for row in result["worst"])


def test_evaluate_names_and_targets():
    x = [[1, 2], [2, 1], [3, 0]]
    assert tercel.evaluate(TEXT, (x, ["a", "b", "a"]), labels=["a", "b"])["correct"] == 2
    result = tercel.evaluate(TEXT, (x[:1], [[-1, -4]]), mode="regression")
    assert result["mae"] == 1
    assert math.isnan(result["r2"])


def test_evaluate_takes_the_options_of_text_files():
    Path("rows.csv").write_text("é\n1,5;0\n?;1\n-2,5;0\n", "latin-1")
    options = {"column": -1, "maxlen": 2, "pad": "end", "encoding": "latin1", "decimal": "comma", "header": 1}
    with pytest.warns(UserWarning, match="rows.csv|row") as caught:
        result = tercel.evaluate(TEXT, "rows.csv", labels=["0", "1"], skip_bad_rows=True, **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert result == tercel_json("eval", "g.onnxtxt", "rows.csv", "--labels=0,1", "--skip-bad-rows", *flags)
    assert (result["samples"], result["skipped"], result["correct"]) == (2, 1, 1)
    assert any("rows.csv:3" in str(warning.message) for warning in caught)


def test_evaluate_matches_the_columns_of_a_data_frame():
    class Frame(list):
        columns = ("q", "id", "p")

    model = onnx.parser.parse_model(TEXT)
    data = Frame([[1, math.nan, 2], [3, 8, 5]]), [[-2, -1], [-5, -3]]
    assert tercel.evaluate(model, data, features=["p", 0])["mae"] == 0
    onnx.helper.set_model_props(model, {"feature_names": "p,q"})
    with pytest.warns(UserWarning, match="left out.*'id'"):
        assert tercel.evaluate(model, data)["mae"] == 0


@pytest.mark.filterwarnings("ignore")
def test_evaluate_stops_at_a_wrong_guess():
    with pytest.raises(ValueError, match="--labels b,a"):
        tercel.evaluate(TEXT, ([[1, 2], [2, 1]] * 10, ["b", "a"] * 10))
    one_score, data = TEXT.replace("N, 2", "N, 1"), ([[2], [-0.2], [-3]], [0, 1, 1])
    with pytest.raises(ValueError, match="--threshold"):
        tercel.evaluate(one_score, data)
    assert tercel.evaluate(one_score, data, threshold=0)["correct"] == 3
    tercel.compile(one_score, "out", threshold=0.25)
    assert ">= 0.25f" in Path("out/model.c").read_text()


def test_compile_keeps_an_edited_file_unless_forced():
    source = Path(tercel.compile(TEXT, "out")["files"][1])
    source.write_text(source.read_text() + "int mine;")
    with pytest.raises(OSError, match=r"model\.c has been edited"):
        tercel.compile(TEXT, "out")
    tercel.compile(TEXT, "out", force=True)
    assert "mine" not in source.read_text()


@pytest.mark.parametrize("arduino", [False, True])
def test_compile(arduino):
    result = tercel.compile(DIGITS, "ours", name="net", dims={"batch": 1}, self_test=True, arduino=arduino)
    flags = ["--name=net", "--dim=batch=1", "--self-test", *["--arduino"] * arduino]
    assert tercel_json("compile", DIGITS, "-o", "theirs", *flags)["layers"] == result["layers"]
    expected = {path.relative_to("theirs"): path.read_text() for path in Path("theirs").rglob("*.*")}
    assert {Path(file).relative_to("ours"): Path(file).read_text() for file in result["files"]} == expected
    assert result["multiply_adds"] == sum(layer["multiply_adds"] for layer in result["layers"]) == 64 * 74
    assert result["flash_bytes"] >= 4 * 65 * 74


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: tercel.inspect(TEXT, dim={"N": 1}), TypeError, "'dim'"),
        (lambda: tercel.inspect(TEXT, dims={"N": -1}), ValueError, r"dims\['N'\] is -1"),
        (lambda: tercel.inspect(TEXT, dims={"M": 1}), ValueError, "'M'"),
        (lambda: tercel.inspect(TEXT, dims=[1]), TypeError, "dims must be a dict"),
        (lambda: tercel.inspect(TEXT, shapes={"x": [1.5, 2]}), TypeError, "whole number"),
        (lambda: tercel.inspect(TEXT, labels="a,b"), TypeError, "labels must be a list"),
        (lambda: tercel.inspect(TEXT, labels=[0, 1]), TypeError, "a label must be a str"),
        (lambda: tercel.inspect(TEXT, mean=math.nan), ValueError, "mean must hold finite"),
        (lambda: tercel.inspect(TEXT, std="1"), TypeError, "std must be a number"),
        (lambda: tercel.convert(TEXT, None), TypeError, "path"),
        (lambda: tercel.evaluate(TEXT, np.ones((2, 2))), TypeError, "pair"),
        (lambda: tercel.evaluate(TEXT, (np.ones((2, 2)), [0])), ValueError, "one row for each"),
        (lambda: tercel.evaluate(TEXT, ([[1, 2], [1, math.nan]], [0, 1])), ValueError, r"data\[1\]"),
        (lambda: tercel.evaluate(TEXT, TABLE, mode="multi"), ValueError, "'regression'"),
        (lambda: tercel.evaluate(TEXT, TABLE, features="a,b"), TypeError, "features must be a list"),
        (lambda: tercel.compile(TEXT, "out", threshold="0"), TypeError, "threshold must be a number"),
        (lambda: tercel.evaluate(TEXT, "none.csv"), FileNotFoundError, "none.csv"),
        (lambda: tercel.compile(TEXT, "out", name="1st"), ValueError, "'1st'"),
        (
            lambda: tercel.compile(DIGITS, "out", dims={"batch": 1}, max_flash=1000),
            ValueError,
            "allows 1,000",
        ),
    ],
)
def test_a_bad_call(call, kind, words):
    with pytest.raises(kind, match=words) as caught:
        call()
    assert isinstance(caught.value, tercel.Error)
    assert not Path("out").exists()


def test_a_star_import_hides_nothing():
    assert not {*tercel.__all__} & {*dir(builtins), "inspect"}
