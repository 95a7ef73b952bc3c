"""No output replaces a file that an input needs, or another output."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

import tercel
from support.command import DIGIT_SAMPLES, DIGITS, error_of
from support.command import tercel as command
from support.keras_files import archive_members, h5_bytes


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def untouched():
    """Makes the inputs, and checks at the end that no file has changed or come."""
    onnx.save(onnx.load(DIGITS), "m.onnx", save_as_external_data=True, location="weights.onnx")
    np.savez("in.npz", np.load(DIGIT_SAMPLES))
    Path("dense.h5").write_bytes(h5_bytes())
    Path("net").mkdir()
    for name, content in archive_members().items():
        Path("net", name).write_bytes(content)
    links = {"soft.npz": "in.npz", "w.npz": "weights.onnx", "dense.onnx": "dense.h5", "here": "."}
    for name, target in links.items():
        os.symlink(target, name)
    os.link("in.npz", "hard.npz")
    before = contents()
    yield
    assert contents() == before


@pytest.mark.parametrize("output", ["in.npz", "here/net/../in.npz", "soft.npz", "hard.npz", "w.npz"])
@pytest.mark.parametrize("given", ["in.npz", "image=soft.npz"])
def test_run(given, output, untouched):
    assert "-o would replace" in error_of("run", "m.onnx", "-i", given, "-o", output, status=2)


@pytest.mark.parametrize(
    "files", ["m.onnx weights.onnx", "dense.h5 dense.onnx", "net net/config.json", "net net/metadata.json"]
)
def test_convert(files, untouched):
    assert "it is also an input" in error_of("convert", *files.split())
    with pytest.raises(ValueError, match="it is also an input"):
        tercel.convert(*files.split())


def test_saving_a_model_from_cpp(untouched):
    with pytest.raises(ValueError, match="it is also an input"):
        tercel._core.convert("m.onnx", "here/weights.onnx")


@pytest.mark.parametrize(
    "outputs", ["--html soft.npz", "--trace w.npz", "-o new --csv here/new", "--html new --trace ./new"]
)
def test_profile(outputs, untouched):
    assert "also an input, or another output" in error_of(
        "profile", "m.onnx", "-i", "in.npz", *outputs.split()
    )


@pytest.mark.parametrize("load", [str, tercel.Session])
def test_a_profile_in_python_knows_the_files_of_its_model(load, untouched, monkeypatch):
    profile = tercel.profile(load("m.onnx"), {"image": np.load(DIGIT_SAMPLES)}, runs=1)
    with monkeypatch.context() as patch:
        patch.chdir("net")
        with pytest.raises(ValueError, match="it is also an input"):
            profile.save("../m.onnx")
        with pytest.raises(ValueError, match="it is also an input"):
            tercel.report(profile, html="../weights.onnx")


def test_a_model_that_is_converted_onto_itself_leaves_its_data_to_others():
    onnx.save(onnx.load(DIGITS), "m.onnx", save_as_external_data=True, location="m.onnx.data")
    before = Path("m.onnx.data").read_bytes()
    assert "no longer needs" in command("convert", "m.onnx", "m.onnx").stderr
    assert Path("m.onnx.data").read_bytes() == before
