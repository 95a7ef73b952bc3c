"""NumPy's sliding_window_view gives the expected windows."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import metrics

import tercel as package
from support.command import error_of, save_model, tercel, tercel_json
from support.data_sets import write, write_rows
from support.recordings import echo_model, grainy_picture, output_of, save_picture

AXES = ["ax", "ay", "az"]
FEATURES = ("--features", "ax,ay,az")
LARGEST_SUM = """g (float[N, {}, 3] x) => (float[N, 3] y) <int64[1] time = {{1}}> {{
    y = ReduceSum <keepdims = 0> (x, time)
}}"""
RUNNING_SUM = """g (float[1, {}, 3] x, float[1, 3] total) => (float[1, 3] y, next) <int64[1] time = {{1}}> {{
    sum = ReduceSum <keepdims = 0> (x, time)
    next = Add (total, sum)
    y = Identity (next)
}}"""
STATE = ("--state", "total=next")


def readings(count, seed=0):
    """Float32 adds these exactly, and their sums seldom tie."""
    return np.random.default_rng(seed).integers(-9999, 9999, (count, 3))


def windows_of(x, window, hop):
    """[windows, time, channel]"""
    return (
        sliding_window_view(x, window, 0)[::hop].swapaxes(1, 2)
        if len(x) >= window
        else np.zeros((0, window, 3))
    )


def write_log(name, x, labels=None):
    rows = [
        [f"10:00:{i / 50:06.3f}", *row, *([] if labels is None else [labels[i]])] for i, row in enumerate(x)
    ]
    return write_rows(name, rows, "Timestamp,ax,ay,az" + ("\n" if labels is None else ",LABEL\n"))


@pytest.mark.parametrize(("window", "hop"), [(20, None), (20, 1), (20, 7), (20, 33), (1, 1), (200, 5)])
def test_windows(window, hop):
    x = readings(200)
    options = ["--window", window, *(["--hop", hop] if hop else [])]
    result = output_of(echo_model(f"N, {window}, 3"), write_rows("log.csv", x), *options)
    np.testing.assert_array_equal(result, windows_of(x, window, hop or window))


@pytest.mark.parametrize(
    ("shape", "options", "arrange"),
    [
        ("1, 3, 10", [], lambda w: w.swapaxes(1, 2)),
        ("N, 3, T", [], lambda w: w.swapaxes(1, 2)),
        ("N, T, 3", [], lambda w: w),
        ("N, 10, 3, 1", [], lambda w: w[..., None]),
        ("N, 2, 5, 3", [], lambda w: w.reshape(-1, 2, 5, 3)),
        ("N, 30", [], lambda w: w.reshape(-1, 30)),
        ("N, 30", ["--layout", "channels-first"], lambda w: w.swapaxes(1, 2).reshape(-1, 30)),
    ],
)
def test_layouts(shape, options, arrange):
    x = readings(45)
    result = output_of(
        echo_model(shape), write_log("log.csv", x), "--window", 10, "--features", "AZ,ax,2", *options
    )
    np.testing.assert_array_equal(result, arrange(windows_of(x[:, [2, 0, 1]], 10, 10)))


def test_a_square_window_is_not_guessed_at():
    x, model = readings(6), echo_model("N, 3, 3")
    assert "--layout channels-first" in error_of("run", model, "-i", write_rows("log.csv", x), "--window", 3)
    result = output_of(model, "log.csv", "--window", 3, "--layout", "channels-first")
    np.testing.assert_array_equal(result, windows_of(x, 3, 3).swapaxes(1, 2))


def test_the_model_s_names_pick_the_columns():
    x = readings(20)
    result = output_of(echo_model("N, 10, 2", feature_names="az,ax"), write_log("log.csv", x), "--window", 10)
    np.testing.assert_array_equal(result, windows_of(x[:, [2, 0]], 10, 10))


def test_targets_after_whitespace():
    x = readings(30)
    log = write("log.txt", "".join(f"{a},{b},{c} {i},0,1\n" for i, (a, b, c) in enumerate(x)))
    sums, model = windows_of(x, 10, 4).sum(1), save_model(LARGEST_SUM.format(10))
    np.testing.assert_array_equal(output_of(model, log, "--window", 10, "--hop", 4), sums)
    targets = [[last, 0, 1] for last in range(9, 30, 4)]
    result = tercel_json("eval", model, log, "--window", 10, "--hop", 4)
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(targets, sums))


def confusion_of(recordings, predict):
    pairs = [(label, guess) for label, x in recordings for guess in predict(x).argmax(1)]
    return metrics.confusion_matrix(*zip(*pairs, strict=True), labels=range(3)).tolist()


@pytest.fixture
def recordings():
    lengths = [(0, 57), (1, 31), (0, 8), (2, 90), (2, 44), (1, 20)]
    return [(label, readings(count, seed)) for seed, (label, count) in enumerate(lengths)]


def as_files(recordings):
    for i, (label, x) in enumerate(recordings):
        write_log(f"files/{AXES[label]}.{i:02}.csv", x)
    return ["files"]


def as_tables(recordings):
    """The two recordings of one label lie in two files."""
    for name, some in [("tables/anna.csv", recordings[:4]), ("tables/bo.csv", recordings[4:])]:
        spellings = [(AXES[label], AXES[label].upper())[i % 2] for label, x in some for i in range(len(x))]
        write_log(name, np.concatenate([x for _, x in some]), spellings)
    return ["tables", "--column", "label"]


@pytest.mark.parametrize("save", [as_files, as_tables])
def test_no_window_crosses_a_file_or_a_change_of_label(recordings, save):
    arguments = [
        "eval",
        save_model(LARGEST_SUM.format(20)),
        *save(recordings),
        *FEATURES,
        "--window",
        20,
        "--hop",
        3,
    ]
    result = tercel_json(*arguments)
    assert result["labels"] == AXES
    assert result["confusion"] == confusion_of(recordings, lambda x: windows_of(x, 20, 3).sum(1))
    assert "left out 1 recording with less than the 20 readings" in tercel(*arguments).stderr


def test_arrays_and_python(recordings):
    x, y = (
        np.concatenate([x for _, x in recordings[:4]]),
        np.concatenate([[label] * len(x) for label, x in recordings[:4]]),
    )
    result = package.evaluate(save_model(LARGEST_SUM.format(8)), (x, y), window=8, hop=2, labels=AXES)
    assert result["confusion"] == confusion_of(recordings[:4], lambda x: windows_of(x, 8, 2).sum(1))


def test_no_window_crosses_a_bad_row():
    x = readings(50)
    log = write_rows("log.csv", [*x[:23], ["1", "", "3"], *x[23:]])
    model = echo_model("N, 10, 3")
    assert "log.csv:24: value 2 is missing" in error_of("run", model, "-i", log, "--window", 10)
    result = output_of(model, log, "--window", 10, "--skip-bad-rows")
    np.testing.assert_array_equal(
        result, np.concatenate([windows_of(part, 10, 10) for part in (x[:23], x[23:])])
    )
    places = tercel_json("run", model, "-i", log, "--window", 10, "--skip-bad-rows")["samples"]
    assert places == ["log.csv:1", "log.csv:11", "log.csv:25", "log.csv:35"]


@pytest.mark.parametrize("save", [as_files, as_tables])
@pytest.mark.parametrize(
    ("step", "window", "hop"), [(1, 6, 1), (4, 4, 4), (2, 10, 4), (2, 4, 10), ("T", 9, 6)]
)
def test_state_goes_through_a_recording_and_is_reset_for_the_next(recordings, save, step, window, hop):
    arguments = [
        save_model(RUNNING_SUM.format(step)),
        *save(recordings),
        *FEATURES,
        *STATE,
        "--labels",
        "ax,ay,az",
    ]
    result = tercel_json("eval", *arguments, "--window", window, "--hop", hop)
    assert result["confusion"] == confusion_of(recordings, lambda x: x.cumsum(0)[window - 1 :: hop])


@pytest.mark.parametrize("step", [1, 4])
def test_without_a_window_state_answers_for_a_whole_recording(recordings, step):
    model = save_model(RUNNING_SUM.format(step))
    arguments = [*as_files(recordings), *FEATURES, *STATE, "--labels", "ax,ay,az"]
    result = tercel_json("eval", model, *arguments)
    assert result["confusion"] == confusion_of(recordings, lambda x: x.cumsum(0)[step - 1 :: step][-1:])
    assert tercel_json("compare", model, model, *arguments)["outputs"][0]["error"] == 0


@pytest.mark.parametrize(("step", "window", "hop"), [(10, 10, 3), (2, 6, 5), (2, 4, 10), ("T", 9, 2)])
def test_state_that_is_reset_for_each_window(recordings, step, window, hop):
    arguments = [save_model(RUNNING_SUM.format(step)), *as_files(recordings), *FEATURES, *STATE]
    arguments += ["--window", window, "--hop", hop, "--reset", "window"]
    result = tercel_json("eval", *arguments, "--labels", "ax,ay,az")
    assert result["confusion"] == confusion_of(recordings, lambda x: windows_of(x, window, hop).sum(1))
    one = output_of(arguments[0], "files/ax.00.csv", *arguments[2:])
    np.testing.assert_array_equal(one, windows_of(recordings[0][1], window, hop).sum(1))


def test_a_label_that_is_only_left_out_still_ends_a_recording():
    x, model = readings(40), echo_model("N, 10, 3")
    for labels, parts in [(["a"] * 13 + ["b"] * 27, np.split(x, [13])), (np.arange(40) + 0.5, [x])]:
        result = output_of(
            model, write_log("log.csv", x, labels), *FEATURES, "--column", "label", "--window", 10
        )
        np.testing.assert_array_equal(result, np.concatenate([windows_of(part, 10, 10) for part in parts]))


def test_a_plot_beside_logs(recordings):
    arguments = [save_model(LARGEST_SUM.format(20)), *as_files(recordings[:2]), *FEATURES, "--window", 20]
    save_picture("files/plot.png", grainy_picture())
    assert tercel_json("eval", *arguments, "--labels", "ax,ay,az")["samples"] == 3


def test_run_with_state(recordings):
    names = [write_log(f"{i}.csv", x) for i, (_, x) in enumerate(recordings[:2])]
    arguments = [save_model(RUNNING_SUM.format(2)), *names, *FEATURES, *STATE]
    for options, first, hop in [([], 1, 2), (["--window", 10, "--hop", 4], 9, 4)]:
        expected = np.concatenate([x.cumsum(0)[first::hop] for _, x in recordings[:2]])
        np.testing.assert_array_equal(output_of(*arguments, *options), expected)
    assert "--window must be a multiple" in error_of("run", arguments[0], "-i", *arguments[1:], "--window", 5)


def test_quantize_takes_windows(recordings):
    model = save_model("""g (float[N, 4, 3] x) => (float[N, 3] y)
        <int64[1] time = {1}, float[3, 3] w = {1, 0.1, 0, 0, 1, 0.1, 0.1, 0, 1}> {
        sums = ReduceSum <keepdims = 0> (x, time)
        y = MatMul (sums, w)
    }""")
    result = tercel_json(
        "quantize",
        model,
        *as_files(recordings),
        *FEATURES,
        "--window",
        4,
        "-o",
        "int8.onnx",
        "--labels",
        "ax,ay,az",
    )
    assert result["calibration_rows"] + result["judged_rows"] == sum(len(x) // 4 for _, x in recordings)


@pytest.mark.parametrize("shape", ["N, 20, 3", "N, 3, 20", "N, 60"])
def test_a_log_without_a_window_gets_the_advice_that_works(shape):
    model = save_model(f"""g (float[{shape}] x) => (float[N, 3] y)
        <int64[1] a = {{0}}, int64[1] b = {{3}}, int64[1] c = {{1}}> {{
        flat = Flatten (x)
        y = Slice (flat, a, b, c)
    }}""")
    rows = [[*row, AXES[i // 100]] for i, row in enumerate(readings(300))]
    write_rows("plain.csv", rows, "ax,ay,az,label\n")
    write_rows("timed.csv", [[16 * i, *row] for i, row in enumerate(rows)], "timestamp,ax,ay,az,label\n")
    for log, advice in [("plain.csv", "--window 20"), ("timed.csv", "--window 20 and --features ax,ay,az")]:
        message = error_of("eval", model, log, "--column", "label")
        assert f"pass {advice} (" in message
        assert "--maxlen" not in message
        options = advice.replace(" and ", " ").split()
        assert tercel_json("eval", model, log, "--column", "label", *options)["samples"] == 15
    assert "pass --features ax,ay,az" in error_of(
        "eval", model, "timed.csv", "--column", "label", "--window", 20
    )
    assert "--window 20" in error_of("eval", model, "plain.csv", "--column", "label", "--window", 30)


def test_options_that_do_not_fit(recordings):
    arguments = ["eval", save_model(LARGEST_SUM.format("T")), *as_files(recordings), *FEATURES]
    assert "--window 1 if each line is a sample" in error_of(*arguments)
    assert "--hop needs a --window" in error_of(*arguments, "--hop", 3)
    assert "leave out --maxlen" in error_of(*arguments, "--window", 3, "--maxlen", 9)
    assert "the longest has 90" in error_of(*arguments, "--window", 100)
    assert "a timestamp counts as a feature" in error_of(*arguments[:3], "--window", 10)
