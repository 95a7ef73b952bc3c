"""An opset newer than Tercel knows is refused, unless an option accepts it."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import tercel
import tercel.backend
from support.command import error_of, parse_model, save_array, tercel_json
from support.command import tercel as command
from tercel import ort

GRAPH = "g (float[1, 2] x) => (float[1, 2] y) { y = Neg(x) }"
NEWER = f'<ir_version: 10, opset_import: ["" : 99]> {GRAPH}'
FEED = {"x": np.float32([[1, 2]])}


@pytest.mark.parametrize(
    "rest",
    ["run -i x.npy", "profile --runs 1", "eval data.npz", "convert out.onnx", "compile -o c --self-test"],
)
def test_each_command(rest):
    Path("m.onnxtxt").write_text(NEWER)
    np.savez("data.npz", x=np.load(save_array("x.npy", [[1, 2]])), y=[0])
    name, *options = rest.split()
    error = error_of(name, "m.onnxtxt", *options)
    assert all(part in error for part in ["m.onnxtxt:1:", "opset 99 of ai.onnx", "--allow-newer-opset"])
    assert len(list(Path().iterdir())) == 3
    assert command(name, "m.onnxtxt", *options, "--allow-newer-opset").stderr.count("opset 99") == 1


def test_inspect_still_describes_it():
    Path("m.onnxtxt").write_text(NEWER)
    summary = tercel_json("inspect", "m.onnxtxt")
    assert (summary["outputs"][0]["shape"], summary["flops"]) == ([1, 2], 0)
    assert "opset 99" in summary["unsupported"][0]["reason"]
    assert tercel_json("inspect", "m.onnxtxt", "--allow-newer-opset")["unsupported"] == []


@pytest.mark.parametrize(
    "call",
    [
        lambda **option: pickle.loads(pickle.dumps(tercel.Session(NEWER, **option))),
        lambda **option: tercel.profile(NEWER, runs=1, **option),
        lambda **option: tercel.convert(NEWER, "out.onnx", **option),
        lambda **option: tercel.compile(NEWER, "c", **option),
        lambda **option: tercel.evaluate(NEWER, (FEED["x"], [0]), **option),
        lambda **option: tercel.backend.prepare(parse_model(NEWER), **option),
    ],
)
def test_each_function(call):
    with pytest.raises(NotImplementedError, match="allow_newer_opset"):
        call()
    with pytest.warns(UserWarning, match="opset 99"):
        call(allow_newer_opset=True)


def test_the_switches_of_onnx_runtime(monkeypatch):
    monkeypatch.delenv("ALLOW_RELEASED_ONNX_OPSET_ONLY", raising=False)
    with pytest.raises(NotImplementedError, match="opset 99"):
        ort.InferenceSession(NEWER)
    options = ort.SessionOptions()
    options.add_session_config_entry("session.allow_released_opsets_only", "0")
    with pytest.warns(UserWarning, match="opset 99"):
        assert ort.InferenceSession(NEWER, options).run(None, FEED)[0].tolist() == [[-1, -2]]
    monkeypatch.setenv("ALLOW_RELEASED_ONNX_OPSET_ONLY", "0")
    with pytest.warns(UserWarning, match="opset 99"):
        ort.InferenceSession(NEWER)


def test_a_pickle_from_before_the_option_opens():
    with pytest.warns(UserWarning, match="opset 99"):
        session = tercel._origin.restore_session(tercel.Session, NEWER.encode(), {"threads": 1})
    assert session.run(None, FEED)[0].tolist() == [[-1, -2]]


def test_the_opset_of_a_function_counts():
    model = """<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["ai.onnx" : 99]> F (a) => (b) { b = Neg(a) }"""
    with pytest.raises(NotImplementedError, match="opset 99"):
        tercel.Session(model)


def test_one_that_is_only_imported_does_not():
    model = f'<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 99]> {GRAPH}'
    assert tercel.Session(model).run(None, FEED)[0].tolist() == [[-1, -2]]
