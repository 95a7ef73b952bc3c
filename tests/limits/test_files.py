"""A model reads nothing outside its folder, and no failure costs an earlier output."""

import fcntl
import os
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest

from support.command import DIGIT_SAMPLES, DIGITS, tercel
from support.confined import refusal_of, result_of
from support.keras_files import KERNEL, h5_bytes, with_kernel
from support.oracle import with_header
from support.paths import COMMAND


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).symlink_to(target)
    return Path(name)


def reading(location):
    return with_header(f'g () => (y) <int8[1] w = ["location": "{location}"]> {{ y = Neg(w) }}').encode()


@pytest.mark.parametrize("location", ["file", "folder/secret", "sibling", "../secret", "{}/secret"])
def test_no_way_leads_out_of_the_folder(location):
    write("secret", b"*")
    write("model2/secret", b"*")
    link("model/file", "../secret")
    link("model/folder", "..")
    link("model/sibling", "../model2/secret")
    assert "is refused" in refusal_of(write("model/m.onnxtxt", reading(location.format(Path.cwd()))))


def test_links_within_the_folder_and_to_it():
    write("model/data/weights", b"*")
    link("model/w", "data/weights")
    write("model/m.onnxtxt", reading("w"))
    assert "-42" in result_of(link("alias", "model") / "m.onnxtxt")


def test_a_hugging_face_cache_reaches_only_its_blobs():
    write("cache/blobs/1", reading("m.data"))
    write("cache/blobs/2", b"*")
    write("cache/token", b"*")
    model = link("cache/snapshots/abc/onnx/m.onnxtxt", "../../../blobs/1")
    data = link("cache/snapshots/abc/onnx/m.data", "../../../blobs/2")
    assert "-42" in result_of(model)
    data.unlink()
    link(data, "../../../token")
    assert "a symbolic link leads out" in refusal_of(model)


def test_an_hdf5_soft_link_is_not_followed():
    other = h5py.SoftLink("/model_weights/dense_1/dense_1/kernel:0")
    linked = with_kernel(lambda file: file.update({KERNEL: other}))
    assert "a link to elsewhere" in refusal_of(write("linked.h5", linked))


# For each kind of output, its name in the folder `out` and the command that writes it.
WRITERS = {
    "m.onnx": ["convert", DIGITS, "out/m.onnx"],
    "m.onnxtxt": ["convert", DIGITS, "out/m.onnxtxt"],
    "m.json": ["convert", "dense.h5", "out/m.json"],
    "y.npz": ["run", DIGITS, "-i", DIGIT_SAMPLES, "-o", "out/y.npz"],
    "run.db": ["profile", DIGITS, "--runs", 1, "-o", "out/run.db"],
    "r.html": ["report", "run.db", "--html", "out/r.html"],
    "r.csv": ["report", "run.db", "--csv", "out/r.csv"],
    "r.json": ["report", "run.db", "--trace", "out/r.json"],
    "dense.c": ["compile", "dense.h5", "-o", "out"],
}


@pytest.fixture(scope="module")
def saved_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("limits") / "run.db"
    tercel("profile", DIGITS, "--runs", 1, "-o", path)
    return path.read_bytes()


@pytest.fixture(params=WRITERS)
def output(request, saved_run):
    write("run.db", saved_run)
    write("dense.h5", h5_bytes())
    return write(f"out/{request.param}", b"old")


def test_a_full_disk_leaves_the_old_output_and_nothing_else(output):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    assert "cannot write out/" in tercel(*WRITERS[output.name], preexec_fn=fill_up, status=1).stderr
    assert output.read_bytes() == b"old"
    assert list(Path("out").iterdir()) == [output]


def test_a_kill_leaves_the_old_output(output):
    def die_at_the_first_write():
        folder = os.open("out", os.O_RDONLY)
        os.set_inheritable(folder, True)
        fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_MODIFY)

    try:
        tercel(
            *WRITERS[output.name], preexec_fn=die_at_the_first_write, close_fds=False, status=-signal.SIGKILL
        )
    except subprocess.SubprocessError as error:
        if "preexec_fn" not in str(error):
            raise
        pytest.skip("this kernel cannot signal a change to a folder")
    assert output.read_bytes() == b"old"


def test_a_closed_pipe_leaves_the_old_output_or_the_new(output):
    reader, writer = os.pipe()
    os.close(reader)
    command = [COMMAND, *map(str, WRITERS[output.name])]
    assert subprocess.run(command, stdout=writer, stderr=writer, timeout=120).returncode in (0, 1)
    os.close(writer)
    left = output.read_bytes()
    if output.name == "run.db":  # Its times differ from run to run.
        assert left == b"old" or "Softmax" in tercel("report", output).stdout
    else:
        tercel(*WRITERS[output.name])
        assert left in (b"old", output.read_bytes())


@pytest.mark.parametrize("name", ["m.onnx", "m.onnxtxt", "m.json", "external.onnx"])
def test_converting_a_file_onto_itself(name):
    tercel("convert", write("dense.h5", h5_bytes()), name)
    if name == "external.onnx":
        onnx.save(
            onnx.load(name), name, save_as_external_data=True, location=f"{name}.data", size_threshold=0
        )
        assert Path(f"{name}.data").stat().st_size > 0
    np.save("x.npy", np.float32([[1, 2, 3]]))
    before = result_of(Path(name), "-i", "x.npy")
    tercel("convert", name, name)
    assert result_of(Path(name), "-i", "x.npy") == before
