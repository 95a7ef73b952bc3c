"""scikit-learn's metrics, over what NumPy computes from the same weights, give the expected figures."""

from pathlib import Path

import numpy as np
import pytest
from onnx import helper, numpy_helper
from sklearn import metrics

from support.command import DIGITS, error_of, on_terminal, parse_model, save_model, tercel, tercel_json
from support.data_sets import identity_model, write, write_rows
from support.paths import SAMPLES_DIR

NAMES = ["down", "stop", "up"]


def linear_model(weights, signature="(float[N, 6] x) => (float[N, 3] y)", last="Identity", labels=()):
    model = parse_model(f"""g {signature} {{
        wide = Cast <to = 1> (x)
        flat = Flatten (wide)
        sums = MatMul (flat, w)
        y = {last} (sums)
    }}""")
    model.graph.initializer.append(numpy_helper.from_array(weights.astype(np.float32), "w"))
    if labels:
        helper.set_model_props(model, {"labels": "\n".join(labels)})
    return save_model(model)


class Problem:
    """Whole numbers, so that float32 is exact. A fifth of the labels are drawn at random."""

    def __init__(self, rows=300):
        random = np.random.default_rng(0)
        self.weights = random.permuted(np.tile(np.arange(-3, 3), (3, 1)), axis=1).T
        self.x = random.integers(0, 100, (rows, 6))
        self.scores = self.x @ self.weights
        self.predicted = self.scores.argmax(1)
        self.y = np.where(random.random(rows) < 0.2, random.integers(0, 3, rows), self.predicted)
        self.confusion = metrics.confusion_matrix(self.y, self.predicted).tolist()

    def folder(self, names=NAMES):
        for index, name in enumerate(names):
            write_rows(f"data/{name}.txt", self.x[self.y == index])
        return "data"


@pytest.fixture
def problem():
    return Problem()


def test_classification_figures(problem):
    result = tercel_json("eval", linear_model(problem.weights), problem.folder())
    assert (result["mode"], result["samples"], result["labels"]) == ("categorical", 300, NAMES)
    assert result["correct"] == (problem.y == problem.predicted).sum()
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(problem.y, problem.predicted))
    assert result["confusion"] == problem.confusion
    expected = metrics.precision_recall_fscore_support(problem.y, problem.predicted)
    for key, values in zip(["precision", "recall", "f1", "samples"], expected, strict=True):
        assert [figures[key] for figures in result["classes"]] == pytest.approx(values)


def test_the_worst_row_is_the_most_confidently_wrong(problem):
    worst = tercel_json("eval", linear_model(problem.weights), problem.folder())["worst"]
    row = (problem.scores.max(1) - problem.scores[np.arange(300), problem.y]).argmax()
    assert len(worst) == 10
    assert worst[0] == {
        "file": f"data/{NAMES[problem.y[row]]}.txt",
        "line": (problem.y[: row + 1] == problem.y[row]).sum(),
        "expected": NAMES[problem.y[row]],
        "predicted": NAMES[problem.predicted[row]],
    }


@pytest.mark.parametrize(
    ("signature", "last"),
    [
        ("(float[N, 2, 3] x) => (float[N, 3] y)", "Softmax"),
        ("(float[N, T, 3] x) => (float[N, 3] y)", "Identity"),
        ("(float[1, 6] x) => (float[1, 3] y)", "Identity"),
        ("(float[7, 6] x) => (float[7, 3] y)", "Identity"),
        ("(uint8[N, 6] x) => (float[N, 3] y)", "Identity"),
        ("(float16[N, 6] x) => (float[N, 3] y)", "Identity"),
        ("(int64[N, 6] x) => (int64[N] y)", "ArgMax <axis = 1, keepdims = 0>"),
    ],
)
def test_kinds_of_model(problem, signature, last):
    model = linear_model(problem.weights, signature, last)
    assert tercel_json("eval", model, problem.folder())["confusion"] == problem.confusion


def test_threads_do_not_change_the_result():
    problem = Problem(rows=13000)
    arguments = ["eval", linear_model(problem.weights), problem.folder(), "--threads"]
    alone = tercel_json(*arguments, 1)
    assert alone["confusion"] == problem.confusion
    assert tercel_json(*arguments, 3) == alone


def test_labels_give_the_order(problem):
    names = ["上", "z, y", "é"]
    stored = tercel_json("eval", linear_model(problem.weights, labels=names), problem.folder(names))
    assert (stored["labels"], stored["confusion"]) == (names, problem.confusion)


def test_labels_that_do_not_fit(problem):
    arguments = ["eval", linear_model(problem.weights), problem.folder()]
    assert "scores 3 classes, but has 2 labels" in error_of(*arguments, "--labels", "up,down")
    assert "did you mean 'stops'" in error_of(*arguments, "--labels", "down,stops,up")
    assert "binary mode takes two labels" in error_of(*arguments, "--mode", "binary")
    write("data/NOTES.md", "Recorded on Monday")
    assert "4 labels: 'NOTES', 'down'" in error_of(*arguments)
    assert "NOTES.md: skipped" in tercel(*arguments, "--labels", "down,stop,up").stderr
    Path("data/up.txt").unlink()
    assert "no file for the label 'up'" in tercel(*arguments, "--labels", "down,stop,up").stderr


@pytest.mark.parametrize(
    ("names", "column"),
    [
        (["0", "1", "2"], "0"),
        (["0.0", "1.0", "2.0"], "-1"),
        (["2", "9", "10"], "kind"),
        (['"a, ""b"""', "hand up", "停"], "kind"),
        (NAMES, "-1"),
    ],
)
def test_a_label_column(problem, names, column):
    position = {"0": 0, "-1": 6, "kind": 2}[column]
    rows = [[*x[:position], names[y], *x[position:]] for x, y in zip(problem.x, problem.y, strict=True)]
    table = write_rows("table.csv", rows, header="a,b,kind,c,d,e,f\n")
    result = tercel_json("eval", linear_model(problem.weights), table, "--column", column)
    assert result["confusion"] == problem.confusion


@pytest.mark.parametrize("encode", [lambda y: y, lambda y: np.eye(3)[y], lambda y: np.array(NAMES)[y]])
def test_npz(problem, encode):
    np.savez("data.npz", x=problem.x.reshape(-1, 2, 3), y=encode(problem.y))
    assert tercel_json("eval", linear_model(problem.weights), "data.npz")["confusion"] == problem.confusion


def test_npz_that_does_not_fit(problem):
    model = linear_model(problem.weights, "(float[N, 3, 2] x) => (float[N, 3] y)")
    np.savez("turned.npz", x=problem.x.reshape(-1, 2, 3), y=problem.y)
    assert "shape [3, 2], but the data's are [2, 3]" in error_of("eval", model, "turned.npz")
    np.savez("short.npz", x=problem.x, y=problem.y[1:])
    assert "one row for each sample" in error_of("eval", model, "short.npz")
    np.savez("named.npz", a=problem.x, b=problem.y)
    assert "--column names the answers" in error_of("eval", model, "named.npz")
    assert tercel_json("eval", model, "named.npz", "--column", "b")["confusion"] == problem.confusion
    np.savez("nan.npz", x=[[0] * 6, [np.nan] * 6], y=[0, 1])
    assert "nan.npz[1]: value 1, nan" in error_of("eval", model, "nan.npz")


def test_one_score_means_the_second_label_from_a_half():
    write("data/no.txt", "0.49\n0.5\n")
    write("data/yes.txt", "0.5\n0.9\n1\n")
    result = tercel_json("eval", identity_model(1), "data")
    assert (result["mode"], result["confusion"]) == ("binary", [[1, 1], [0, 3]])
    table = write("table.csv", "0.2,0\n7,1\n")
    assert tercel_json("eval", identity_model(1, "Sigmoid"), table, "--column", 1)["mode"] == "binary"


def test_nan_is_never_right():
    write("data/a.txt", "-1,0\n4,1\n")
    write("data/b.txt", "1,4\n")
    result = tercel_json("eval", identity_model(2, "Sqrt"), "data")
    assert (result["samples"], result["correct"], result["worst"][0]["predicted"]) == (3, 2, None)
    assert "NaN" in tercel("eval", "model.onnx", "data").stderr
    assert tercel_json("eval", "model.onnx", write("pairs.txt", "-1,1 1,1\n4,4 2,2\n"))["mae"] == "NaN"


@pytest.mark.parametrize("layout", ["pairs", "table", "npz"])
def test_regression_figures(layout):
    random = np.random.default_rng(1)
    # The offset would spoil a variance that is taken from sums of squares.
    x = random.integers(0, 9, (50, 2)) + np.array([0, 2**23])
    y = x + random.normal(size=x.shape)
    pairs = "".join(f"{a},{b} {c},{d}\n" for (a, b), (c, d) in zip(x, y, strict=True))
    np.savez("data.npz", x, y)
    arguments = {
        "pairs": [write("data.txt", pairs)],
        "table": [write("t.csv", "a,b,c,d\n" + pairs.replace(" ", ",")), "--column", "c", "--column", "d"],
        "npz": ["data.npz"],
    }[layout]
    result = tercel_json("eval", identity_model(2), *arguments)
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(y, x))
    assert result["rmse"] == pytest.approx(metrics.mean_squared_error(y, x) ** 0.5)
    assert result["r2"] == pytest.approx(metrics.r2_score(y, x))
    first_line = {"pairs": 1, "table": 2, "npz": 0}[layout]
    assert result["worst"][0]["line"] == abs(y - x).max(1).argmax() + first_line


def test_bad_rows_stop_it_or_are_counted():
    arguments = ["eval", identity_model(1), write("data.txt", "1 1\n2 x\n\n3,4 5\n6 8\n")]
    assert "data.txt:2: value 2, 'x', is not a number" in error_of(*arguments)
    result = tercel_json(*arguments, "--skip-bad-rows")
    assert (result["samples"], result["skipped"], result["mae"]) == (2, 2, 1)
    warnings = tercel(*arguments, "--skip-bad-rows").stderr
    assert "data.txt:4: the row has 2 features, but the model takes 1" in warnings
    assert "skipped 2 bad rows" in warnings


def test_a_bad_row_is_not_taken_for_a_missing_label():
    table = write("t.csv", "1,2,a\n3,4,a\n5,?,b\n")
    assert "t.csv:3: value 2" in error_of("eval", identity_model(2), table, "--column", -1)


def test_a_value_that_the_input_cannot_hold(problem):
    model = linear_model(problem.weights, "(uint8[N, 6] x) => (float[N, 3] y)")
    for value in ["0.5", "256", "-1"]:
        table = write("t.csv", f"0,1,2,3,4,{value},6\n")
        assert f"t.csv:1: feature 5, {value}, does not fit" in error_of("eval", model, table, "--column", 0)


def test_each_doubt_names_the_option_that_settles_it():
    model = identity_model(1)
    assert "--decimal comma" in error_of("eval", model, write("a.txt", "1,5 2,75\n"))
    assert tercel_json("eval", model, "a.txt", "--decimal", "comma")["mae"] == 1.25
    assert "--header 1" in error_of("eval", model, write("b.txt", "x 2\n1 4\n"))
    assert tercel_json("eval", model, "b.txt", "--header", 1)["mae"] == 3
    assert "--column" in error_of("eval", model, write("c.csv", "1,3\n2,4\n"))
    assert "--header 1" in error_of("run", identity_model(3), "-i", write("e.csv", "0,1,2\n5,6,7\n"))
    for lines, rows in enumerate([[[0, 1, 2], [5, 6, 7]], [[5, 6, 7]]]):
        assert tercel_json("run", model, "-i", "e.csv", "--header", lines)["outputs"][0]["value"] == rows
    model = identity_model(1)
    Path("d.txt").write_bytes("1 5\n".encode("utf-16-le"))
    assert "--encoding" in error_of("eval", model, "d.txt")
    assert tercel_json("eval", model, "d.txt", "--encoding", "utf-16le")["mae"] == 4


def test_maxlen():
    arguments = ["eval", identity_model(3), write("data.txt", "0.5,2 0,0.5,2\n1,2,3,4 1,2,3\n")]
    assert "--maxlen 3" in error_of(*arguments)
    assert tercel_json(*arguments, "--maxlen", 3)["mae"] == 0
    assert tercel_json(*arguments, "--maxlen", 3, "--pad", "end")["mae"] == pytest.approx(4 / 6)
    assert "takes 3 values" in error_of(*arguments, "--maxlen", 4)


def test_the_report():
    write("data/上下.txt", "9,1\n2,7\n")
    write("data/left.txt", "1,8\n")
    assert tercel("eval", identity_model(2), "data", "--labels", "上下,left").stdout == (
        "Result (categorical)\n"
        "  samples   3\n"
        "  correct   2\n"
        "  accuracy  66.67%\n"
        "\nClasses\n"
        "  label  samples  precision  recall     F1\n"
        "  上下         2      1.000   0.500  0.667\n"
        "  left         1      0.500   1.000  0.667\n"
        "\nConfusion (a row for each right label, a column for each prediction)\n"
        "        上下  left\n"
        "  上下     1     1\n"
        "  left     .     1\n"
        "\nWorst rows\n"
        "  row              expected  predicted  score\n"
        "  data/上下.txt:2  上下      left       7.000\n"
    )


def test_many_classes_give_the_commonest_confusions():
    np.savez("data.npz", x=np.eye(60)[[5, 5, 7]], y=[59, 59, 7])
    report = tercel("eval", identity_model(60), "data.npz").stdout
    assert report.split("Commonest confusions")[1].splitlines()[2].split() == ["59", "5", "2"]


def test_progress_is_only_for_a_terminal():
    arguments = ["eval", DIGITS, DIGITS.with_name("held_out.csv"), "--column", "digit"]
    assert "rows\x1b[K\r\x1b[K" in on_terminal(*arguments)
    assert tercel(*arguments).stderr == ""


@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason="the public samples are missing")
def test_a_real_table():
    folder = SAMPLES_DIR / "keras"
    result = tercel_json("eval", folder / "keypoint_classifier.hdf5", folder / "keypoint.csv", "--column", 0)
    assert (result["correct"], result["samples"]) == (4295, 4450)


def test_run_takes_text_rows(problem):
    model = linear_model(problem.weights, "(float[N, 2, 3] x) => (float[N, 3] y)")
    rows = write_rows("rows.txt", problem.x[:4], header="Readings\n")
    with_targets = write("pairs.txt", Path(rows).read_text().replace("\n", " 7\n").split("\n", 1)[1])
    for argument in [rows, f"x={rows}", with_targets]:
        assert tercel_json("run", model, "-i", argument)["outputs"][0]["value"] == problem.scores[:4].tolist()
    assert "short.txt:1: the row has 2 features" in error_of("run", model, "-i", write("short.txt", "1,2"))


@pytest.mark.parametrize("shape", ["1, 2", "2"])
def test_run_gives_each_row_to_a_model_with_a_batch_of_one(shape):
    model = save_model(f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Neg (x) }}")
    result = tercel_json("run", model, "-i", write("rows.txt", "1,2\n3,4\n5,6"))
    assert result["outputs"][0]["value"] == [[-1, -2], [-3, -4], [-5, -6]]


def test_run_needs_as_many_rows_for_each_input():
    model = save_model("g (float[1, 1] a, float[1, 1] b) => (float[1, 1] y) { y = Add (a, b) }")
    assert "as many rows" in error_of("run", model, "-i", write("a.txt", "1\n2"), write("b.txt", "1"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (b"1,2,3,9\n4,5", ["--maxlen", 3]),
        (b"1,2,3,9 7\n4,5 7", ["--maxlen", 3]),
        ("1,2,3\n0,4,5".encode("utf-16le"), ["--encoding", "utf-16le"]),
        (b"a,kind,b,c\n1,up,2,3\n0,down,4,5", ["--column", "kind"]),
        (b"\x12\x03boot\n1,2,3\n7,\n0,4,5", ["--skip-bad-rows"]),
    ],
)
def test_run_reads_text_as_eval_does(content, options):
    Path("rows.txt").write_bytes(content)
    result = tercel_json("run", identity_model(3), "-i", "rows.txt", *options)
    assert result["outputs"][0]["value"] == [[1, 2, 3], [0, 4, 5]]


@pytest.mark.parametrize("spare", ["0", "1700000000", "2024-01-31 10:00:00", "10:00:00.123"])
def test_a_spare_column_is_named_as_the_cause(spare):
    table = write("table.csv", f",a,b,c,label\n{spare},1,2,3,0\n")
    message = error_of("eval", identity_model(3), table, "--column", "label")
    assert "timestamp" in message
    assert not any(flag in message for flag in ["--maxlen", "--decimal", "--header"])


def test_an_empty_last_cell_is_named_as_a_cause():
    table = write("table.csv", "1,2,3,0\n4,5,1,\n")
    assert "empty cell" in error_of("eval", identity_model(3), table, "--column", -1)


def test_a_first_row_with_only_a_label_is_bad_and_not_a_title():
    table = write("table.csv", ",,,0\n1,2,3,2\n")
    assert "table.csv:1: value 1 is missing" in error_of("eval", identity_model(3), table, "--column", -1)


def test_names_in_another_unicode_form_are_explained():
    write("data/cafe\u0301.txt", "1,2")
    write("data/tea.txt", "2,1")
    assert "Unicode form" in error_of("eval", identity_model(2), "data", "--labels", "caf\u00e9,tea")
