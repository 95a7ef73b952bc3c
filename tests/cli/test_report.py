"""The forms of a report: tables, JSON, CSV and trace."""

import csv
import itertools
import json
import re
import shlex
from decimal import Decimal
from pathlib import Path

import onnx
import pytest

from support.ascend import EPOCH_US, write_kernel_details
from support.command import DIGITS, error_of, on_terminal, parse_model, save_model, tercel, tercel_json

ROWS = [
    {"name": "conv", "type": "Conv2D", "start_us": EPOCH_US, "duration_us": "30.001"},
    {"name": "conv", "type": "Conv2D", "start_us": EPOCH_US + 40, "duration_us": "10.02"},
    {
        "name": "top",
        "type": "TopK",
        "state": "dynamic",
        "core": "AI_CPU",
        "stream": 3,
        "start_us": EPOCH_US + 45,
        "duration_us": 25,
    },
]


def capture(rows=ROWS, name="kernel_details.csv", **options):
    return write_kernel_details(name, rows, **options)


def csv_of(*arguments):
    tercel(*arguments, "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, strict=True))


def trace_of(*arguments):
    tercel(*arguments, "--trace", "trace.json")
    return json.loads(Path("trace.json").read_text(), parse_float=Decimal)["traceEvents"]


def slices_by_track(events):
    names = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    tracks = {}
    for event in events:
        if event["ph"] == "X":
            tracks.setdefault((names[event["pid"]], names[event["tid"]]), []).append(
                (event["name"], event["ts"], event["dur"])
            )
    return tracks


def test_json_gives_totals_and_operators():
    report = tercel_json("report", capture())
    assert [report[key] for key in ("tasks", "total_us", "elapsed_us", "busy_us")] == [3, 65.021, 70, 60.001]
    assert report["states"] == {"static": 2, "dynamic": 1, "unknown": 0}
    assert (report["state_us"]["static"], report["state_us"]["dynamic"]) == (40.021, 25)
    assert report["cores"][1] == {"name": "AI_CPU", "tasks": 1, "total_us": 25}
    assert report["types"][0] == {"name": "Conv2D", "tasks": 2, "total_us": 40.021}
    expected = {
        "name": "conv",
        "state": "static",
        "min_us": 10.02,
        "max_us": 30.001,
        "blocks": 24,
        "input_shapes": "16,256",
    }
    assert expected.items() <= report["operators"][0].items()
    assert [report[key] for key in ("model", "comparison", "run", "dbg")] == [None, None, None, []]


@pytest.mark.parametrize("duration", ["0.0", "0.001", "0.12", "7.0", "100.0", "9007199254740.993"])
def test_json_keeps_every_nanosecond(duration):
    assert (
        f'"total_us": {duration},' in tercel("report", capture([{"duration_us": duration}]), "--json").stdout
    )


def test_what_is_not_recorded_is_unknown_in_every_form():
    path = capture([{"duration_us": None, "type": None}], without=["state", "input_shapes"])
    report = tercel_json("report", path)
    (operator,) = report["operators"]
    assert [report["total_us"], operator["median_us"], operator["type"], operator["input_shapes"]] == [
        None
    ] * 4
    (row,) = csv_of("report", path)
    assert [row["state"], row["total_us"], row["type"], row["input_shapes"]] == ["unknown", "", "", ""]
    assert re.search(r"summed +unknown\n", tercel("report", path).stdout)
    assert "records no durations" in error_of("report", path, "--trace", "trace.json")


def test_tables_give_summed_and_elapsed_time_and_states():
    text = tercel("report", capture()).stdout
    for line in (
        r"summed +65.0 us",
        r"elapsed +70.0 us",
        r"dynamic +1 +33.3% +25.0 us +38.4%",
        r"conv +Conv2D +static +2 +40.0 us",
    ):
        assert re.search(line, text)
    for finding in tercel_json("report", "kernel_details.csv")["findings"]:
        assert all(part in text for part in [finding["title"], *finding["evidence"], finding["next_step"]])


@pytest.mark.parametrize("columns", [80, 120])
def test_tables_fit_the_terminal_and_say_what_they_leave_out(columns):
    rows = [{"name": f"{'块/' * 90}{i}", "type": f"Type{i}", "core": "AI_CPU"} for i in range(40)]
    text = on_terminal(
        "report", capture(rows), "--against", capture(name="old.csv"), columns=columns, NO_COLOR="1"
    )
    assert max(len(line) + line.count("块") for line in text.splitlines()) <= columns
    assert "and 30 more; --json" in text
    assert "and 25 more; --csv" in text


def test_names_cannot_control_the_terminal():
    name = "a\x1b[2J\x9b\u202e\rb"
    path = capture([{"name": name, "type": name, "core": name, "state": "dynamic"}], name=f"{name}.csv")
    text = on_terminal("report", path, "--against", capture(), columns=200, NO_COLOR="1")
    assert r"a\x1b[2J" in text
    assert not set(text) & set("\x1b\x9b\u202e\r")


def test_the_suggested_command_pins_the_model():
    model = save_model('g (float[N, 4] x) => (float[N, 4] y) { ["act"] y = Relu(x) }', "it's mine.onnx")
    path = capture(
        [{"name": "act", "type": "Relu", "state": "dynamic", "input_shapes": "8,4", "output_shapes": "8,4"}]
    )
    text = tercel("report", path, "--model", model).stdout
    assert "Found 1 of the profile's 1 operator in the model" in text
    tercel(*shlex.split(re.search("^ +tercel (convert .*)", text, re.MULTILINE)[1]))
    assert [
        size.dim_value for size in onnx.load("pinned.onnx").graph.input[0].type.tensor_type.shape.dim
    ] == [8, 4]


def test_a_comparison_shows_each_change():
    before = capture([{"name": "conv", "type": "Conv2D", "duration_us": 100}, {"name": "old"}], "before.csv")
    text = tercel("report", capture(), "--against", before).stdout
    for line in (
        r"faster +conv +Conv2D +100 us +40.0 us +-60.0 us",
        r"appeared +top +TopK +25.0 us +\+25.0 us",
        r"went +old +Add +10.0 us +-10.0 us",
    ):
        assert re.search(line, text)


def test_csv_has_the_operators_of_the_json():
    rows = csv_of("report", capture())
    assert list(rows[0]) == list(tercel_json("report", "kernel_details.csv")["operators"][0])
    assert [(row["name"], row["total_us"], row["input_shapes"]) for row in rows] == [
        ("conv", "40.021", "[16,256]"),
        ("top", "25.0", "[16,256]"),
    ]
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfname,")


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *(
            (name, "'" + name)
            for name in ["=1+1", "+A1", "-A1", "@SUM(A1)", "\uff1d1+1", '=HYPERLINK("a","b")']
        ),
        ("a;=1+1", "a;'=1+1"),
        ("a\t=1\r@2\n+3", "a\t'=1\r'@2\n'+3"),
        *((name, name) for name in ["卷积,é", 'say "a" twice', "a-b=c"]),
    ],
)
def test_a_csv_cell_is_never_a_formula(name, cell):
    (row,) = csv_of("report", capture([{"name": name, "type": name}]))
    assert row["name"] == row["type"] == cell


@pytest.mark.parametrize("name", ["\t=1", "\r=1", " =1"])
def test_white_space_does_not_hide_a_formula(name):
    model = parse_model("g (float[4] x) => (float[4] y) { y = Relu(x) }")
    model.graph.node[0].name = name
    assert csv_of("profile", save_model(model))[0]["name"].startswith("'" + name[0])


def test_bytes_that_are_not_utf8_are_replaced():
    path = Path(capture([{"name": "a#b"}]))
    path.write_bytes(path.read_bytes().replace(b"#", b"\xff"))
    assert (
        csv_of("report", path)[0]["name"] == tercel_json("report", path)["operators"][0]["name"] == "a\ufffdb"
    )


def test_a_trace_has_devices_streams_and_nanoseconds():
    late = {"name": "late", "device": 1, "start_us": f"{EPOCH_US + 5}.001", "duration_us": "0.002"}
    assert slices_by_track(trace_of("report", capture([late, *ROWS]))) == {
        ("Device 0", "Stream 2"): [("conv", 0, Decimal("30.001")), ("conv", 40, Decimal("10.02"))],
        ("Device 0", "Stream 3"): [("top", 45, 25)],
        ("Device 1", "Stream 2"): [("late", Decimal("5.001"), Decimal("0.002"))],
    }


def test_tasks_that_overlap_get_threads_of_their_own():
    spans = {"d": (10, 5), "a": (0, 10), "b": (5, 10), "c": (6, 1), "e": (12, 9)}
    rows = [
        {"name": name, "start_us": start, "duration_us": length} for name, (start, length) in spans.items()
    ]
    tracks = slices_by_track(trace_of("report", capture(rows)))
    assert {thread: "".join(name for name, _, _ in slices) for (_, thread), slices in tracks.items()} == {
        "Stream 2": "ad",
        "Stream 2 (overlap 1)": "b",
        "Stream 2 (overlap 2)": "ce",
    }


def test_the_trace_of_a_run_counts_live_memory():
    tercel("profile", DIGITS, "-o", "run.db")
    events = trace_of("report", "run.db")
    (steps,) = slices_by_track(events).values()
    assert all(start + length == after for (_, start, length), (_, after, _) in itertools.pairwise(steps))
    live = {row["name"]: row["live_bytes"] for row in tercel_json("report", "run.db")["operators"]}
    assert [event["args"]["bytes"] for event in events if event["ph"] == "C"] == [
        *(live[name] for name, _, _ in steps),
        0,
    ]


def test_a_trace_without_start_times_is_refused_before_anything_is_written():
    path = capture([{"start_us": None}], without=["start_us"])
    assert "records no start times" in error_of("report", path, "--csv", "out.csv", "--trace", "trace.json")
    assert [file.name for file in Path().iterdir()] == [path]


def test_no_file_is_replaced_unless_all_are_written():
    Path("out.csv").write_text("old")
    assert "cannot write missing/t.json" in error_of(
        "report", capture(), "--csv", "out.csv", "--trace", "missing/t.json"
    )
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize(
    "output",
    [
        "a_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv",
        "./old.csv",
        "link.csv",
        "model.onnx",
        "page.html",
    ],
)
def test_an_output_may_not_be_an_input_or_another_output(output):
    capture(name="a_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    Path("link.csv").symlink_to(capture(name="old.csv"))
    model = save_model("g (float[4] x) => (float[4] y) { y = Relu(x) }")
    before = {file: file.read_bytes() for file in Path().rglob("*.*")}
    arguments = [
        "a_ascend_pt",
        "--against",
        "old.csv",
        "--model",
        model,
        "--html",
        "page.html",
        "--csv",
        output,
    ]
    assert f"cannot write {output}: it is also an input" in error_of("report", *arguments)
    assert {file: file.read_bytes() for file in Path().rglob("*.*")} == before


def test_an_empty_path_is_wrong_usage():
    assert "--html: expected a path" in error_of("report", capture(), "--html", "", status=2)
