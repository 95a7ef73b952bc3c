import numpy as np
import onnx
import onnxruntime
import pytest

from support.command import error_of, parse_model, save_array, save_model, tercel, tercel_json

SQUARE = "g (float[N, 3] x) => (float[N, 3] y) { y = Mul(x, x) }"
ROWS = np.float32([[1, 2, 3], [-4, 5, 0.5]])


def run_elsewhere(path, x):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(["y"], {"x": x})[0]


def copying(shape):
    return save_model(f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}")


def test_steps_become_nodes_that_any_runtime_executes():
    tercel(
        "convert",
        save_model(SQUARE),
        "b.onnx",
        "--mean",
        "-3.5,1,+2e0",
        "--std",
        "[2. 4. 8.]",
        "--scale",
        "-10",
    )
    np.testing.assert_allclose(run_elsewhere("b.onnx", ROWS), ((ROWS - [-3.5, 1, 2]) / [2, 4, 8]) ** 2 * -10)
    facts = tercel_json("inspect", "b.onnx")
    assert (facts["mean"], facts["std"], facts["scale"]) == ([-3.5, 1, 2], [2, 4, 8], [-10])
    assert "-3.5, 1, 2" in tercel("inspect", "b.onnx").stdout


@pytest.mark.parametrize("between", ["b.onnx", "b.onnxtxt"])
@pytest.mark.parametrize("first", [["mean", "std", "scale"], ["mean"], ["std"], ["scale"]])
@pytest.mark.parametrize("second", ["mean", "std", "scale"])
def test_an_option_replaces_only_its_own_stored_value(between, first, second):
    tercel("convert", save_model(SQUARE), between, *[f"--{name}=2" for name in first])
    tercel("convert", between, "c.onnx", f"--{second}", "4,5,8")
    used = {"mean": 0, "std": 1, "scale": 1} | dict.fromkeys(first, 2) | {second: np.array([4, 5, 8])}
    expected = ((ROWS - used["mean"]) / used["std"]) ** 2 * used["scale"]
    np.testing.assert_allclose(run_elsewhere("c.onnx", ROWS), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("sample", "layout"), [((4, 3), (3,)), ((4, 3), (4, 3)), ((3, 5, 5), (3, 1, 1)), ((5, 5, 3), (3,))]
)
def test_a_list_goes_to_the_axis_of_its_length(sample, layout):
    mean = np.arange(np.prod(layout))
    model = copying("N, " + ", ".join(map(str, sample)))
    tercel("convert", model, "b.onnx", "--mean", ",".join(map(str, mean)))
    x = np.ones((2, *sample), np.float32)
    np.testing.assert_array_equal(run_elsewhere("b.onnx", x), x - mean.reshape(layout))


def test_a_list_repeats_over_flat_readings_that_the_model_reshapes():
    text = "g (float[N, 6] x) => (float[N, 3, 2] y) <int64[3] s = {-1, 3, 2}> { y = Reshape(x, s) }"
    tercel("convert", save_model(text), "b.onnx", "--mean", "1,2", "--std", "2,4")
    x = np.arange(6, dtype=np.float32)[None]
    np.testing.assert_array_equal(run_elsewhere("b.onnx", x), (x.reshape(1, 3, 2) - [1, 2]) / [2, 4])


def test_subgraphs_see_the_normalised_input_and_the_unscaled_output():
    text = """g (float[N, 3] x, bool c) => (float[N, 3] y, int64[N, 3] z) {
      y = Neg(x)
      s = If(c) <then_branch = t () => (float[N, 3] a) { a = Mul(x, y) },
                 else_branch = e () => (float[N, 3] b) { b = Abs(x) }>
      z = Cast<to = 7>(s) }"""
    tercel("convert", save_model(text), "b.onnx", "--mean", "1", "--scale", "10")
    y, z = onnxruntime.InferenceSession("b.onnx").run(None, {"x": ROWS, "c": np.array(True)})
    np.testing.assert_array_equal(y, (1 - ROWS) * 10)
    np.testing.assert_array_equal(z, np.int64(-((ROWS - 1) ** 2)))


def test_a_step_that_is_no_longer_at_the_input_is_left_alone():
    model = parse_model("""g (float[N, 3] x) => (float[N, 3] y) <float m = {1}> {
      a = Abs(x)
      y = Sub(a, m) }""")
    model.graph.node[1].name = "tercel_mean"
    tercel("convert", save_model(model), "b.onnx", "--mean", "2")
    np.testing.assert_array_equal(run_elsewhere("b.onnx", ROWS), abs(ROWS - 2) - 1)


@pytest.mark.parametrize(
    ("shape", "option", "message"),
    [
        ("N, 6", "--mean=1,2", "2 numbers do not fit 'x', whose samples have the shape [6]; give 1 or 6"),
        ("N, 3, 3", "--mean=1,2,3", "could mean more than one axis of 'x'"),
        ("N, T", "--std=1,2", "give 1, or pin the open sizes"),
        ("N, 2", "--std=1,0", "cannot apply the std: it cannot be 0"),
        ("N, 2", "--std=1e-60", "1e-60 is 0 as a float"),
        ("N, 2", "--mean=1e60", "1e+60 is not a finite float"),
        ("N, 2", "--scale=0", "cannot apply the scale: it cannot be 0"),
    ],
)
def test_numbers_that_do_not_suit_the_model_are_refused(shape, option, message):
    assert message in error_of("inspect", copying(shape), option)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("g (int64[2] x) => (int64[2] y) { y = Neg(x) }", "--mean"),
        ("g (float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }", "--std"),
        ("g (float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }", "--scale"),
    ],
)
def test_it_must_be_clear_which_value_is_meant(text, option):
    assert "exactly one float" in error_of("inspect", save_model(text), option, "2")


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1,,2", "", "abc", "1;2"])
def test_what_is_not_a_list_of_numbers_is_wrong_usage(text):
    assert "--mean: expected" in error_of("inspect", save_model(SQUARE), "--mean", text, status=2)


def test_one_probability_chooses_between_two_labels():
    assert tercel("convert", copying("N, 1"), "b.onnx", "--labels", "still,walk").stderr == ""
    rows = save_array("x.npy", [[0.25], [0.5], [1]])
    top = tercel_json("run", "b.onnx", "-i", rows, "--top", "5")["outputs"][0]["top"]
    assert [[(entry["label"], entry["score"]) for entry in row] for row in top] == [
        [("still", 0.75), ("walk", 0.25)],
        [("walk", 0.5), ("still", 0.5)],
        [("walk", 1), ("still", 0)],
    ]
    last_rows = tercel("run", "b.onnx", "-i", rows).stdout.splitlines()[-3:]
    assert [line.split()[2] for line in last_rows] == ["still", "walk", "walk"]
    assert "sigmoid" in error_of("run", "b.onnx", "-i", save_array("x.npy", [[3]]), "--top", "1")


def test_a_mean_for_each_sensor_of_a_flat_row_is_explained():
    model = save_model("g (float[N, 60] x) => (float[N, 60] y) { y = Neg (x) }")
    message = error_of("inspect", model, "--mean", "1,2,3,4,5,6")
    assert "10 steps of 6 readings, repeat the list 10 times" in message
