import numpy as np
import pytest

import tercel
from support.ascend import write_kernel_details
from support.command import tercel_json
from support.oracle import with_header

MODEL = with_header("""g (float[N, 4] x, float[4] z) => (float[N, 4] y, float[4] w) {
    ["open"] y = Relu(x)
    ["fixed"] w = Sin(z)
}""").encode()
INPUTS = {"x": np.ones((8, 4), np.float32), "z": [1, 2, 3, 4]}


@pytest.fixture
def capture(tmp_path):
    states = [
        ("b", "static"),
        ("d", "dynamic"),
        ("a", "static"),
        ("b", "static"),
        ("c", None),
        ("a", "dynamic"),
    ]
    return write_kernel_details(tmp_path / "kernel_details.csv", [{"name": n, "state": s} for n, s in states])


def test_operators_are_listed_once_in_order_of_first_appearance(capture):
    profile = tercel.Profile(capture)
    assert (profile.static_operators(), profile.dynamic_operators()) == (["b", "a"], ["d", "a"])


def test_a_report_is_the_json_of_the_command(capture, tmp_path):
    model = tmp_path / "model.onnxtxt"
    model.write_bytes(MODEL)
    expected = tercel_json("report", capture, "--model", model, "--against", capture)
    assert tercel.report(capture, model=model, against=str(capture)) == expected
    assert tercel.report(tercel.Profile(capture), model=MODEL, against=tercel.Profile(capture)) == expected


def test_a_report_saves_files_but_never_over_its_input(capture, tmp_path):
    files = {kind: tmp_path / f"out.{kind}" for kind in ("html", "csv", "trace")}
    tercel.report(capture, **files)
    assert [file.read_text("utf-8-sig")[:5].lower() for file in files.values()] == ["<!doc", "name,", '{"dis']
    with pytest.raises(ValueError, match="it is also an input"):
        tercel.report(tercel.Profile(capture), csv=capture)


def test_a_run_survives_saving(tmp_path):
    profile = tercel.profile(tercel.Session(MODEL, threads=1), INPUTS, runs=5)
    assert (profile.static_operators(), profile.dynamic_operators()) == (["fixed"], ["open"])
    report = tercel.report(profile)
    assert (report["run"]["runs"], report["run"]["threads"]) == (5, 1)
    assert {row["name"]: row["input_shapes"] for row in report["operators"]} == {"open": "8,4", "fixed": "4"}
    profile.save(tmp_path / "run.db")
    assert tercel.report(tmp_path / "run.db")["operators"] == report["operators"]


def test_inputs_are_made_up_with_a_warning_for_open_sizes():
    with pytest.warns(UserWarning, match="input 'x': N taken as 1; choose with `inputs`"):
        profile = tercel.profile(MODEL, runs=2)
    assert {row["input_shapes"] for row in tercel.report(profile)["operators"]} == {"1,4", "4"}


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda path: tercel.Profile(path.with_name("missing.db")), FileNotFoundError, "missing.db"),
        (lambda path: tercel.Profile(path).save(f"{path}.db"), NotImplementedError, "only a run of Tercel's"),
        (
            lambda path: tercel.report(path, against=3),
            TypeError,
            "against must be a tercel.Profile or a path",
        ),
        (lambda path: tercel.report(path, html=True), TypeError, "a path must be"),
        (lambda _: tercel.profile(None), TypeError, "the model must be"),
        (lambda _: tercel.profile(MODEL, [1]), TypeError, "inputs must be a dict"),
        (lambda _: tercel.profile(MODEL, {"x": INPUTS["x"]}), ValueError, "'z'"),
        (lambda _: tercel.profile(MODEL, INPUTS, runs=-1), ValueError, "runs"),
    ],
)
def test_a_mistake_is_named(capture, call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call(capture)
    assert isinstance(caught.value, tercel.Error)
