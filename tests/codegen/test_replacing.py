"""`compile` replaces only its own unedited output."""

import os
from pathlib import Path

import pytest

from support.command import error_of, save_model, tercel, tercel_json

LIBRARY = ["library.properties", "src/net.h", "src/net.c", "src/net_test.c", "examples/run_net/run_net.ino"]


def compiling(width):
    model = save_model(f"g (float[1, {width}] x) => (y) {{ y = Softmax(x) }}")
    return ["compile", model, "-o", "out", "--name", "net", "--arduino", "--self-test"]


def contents():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", LIBRARY)
def test_an_edited_file_stops_all_writing(name):
    tercel(*compiling(3))
    path = Path("out/net", name)
    path.write_text(path.read_text().replace("net", "own", 1))
    before = contents()
    message = error_of(*compiling(4))
    assert f"{path} has been edited" in message
    assert "--force" in message
    assert contents() == before
    assert {*tercel_json(*compiling(4), "--force")["files"]} == {f"out/net/{each}" for each in LIBRARY}
    assert path.read_bytes() != before[path]


def test_all_files_of_others_are_listed_and_kept():
    Path("model.c").write_text("int main(void) {}")
    os.mkfifo("model.h")
    message = error_of("compile", compiling(3)[1], "-o", ".", "--self-test")
    assert "model.c exists" in message
    assert "model.h exists" in message
    assert Path("model.c").read_text() == "int main(void) {}"
    assert not Path("model_test.c").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.rstrip(),
        lambda text: text.replace(b"\n  ", b" \n\t") + b"\n",
        lambda text: b"",
    ],
    ids=["nothing", "CRLF", "byte-order mark", "whitespace", "emptied"],
)
def test_harmless_changes_are_no_edit(change):
    tercel(*compiling(3))
    for path, text in contents().items():
        path.write_bytes(change(text))
    tercel(*compiling(4))
    assert "NET_INPUT_SIZE 4" in Path("out/net/src/net.h").read_text()


def test_a_file_without_a_stamp_is_replaced_only_by_the_same_text():
    tercel(*compiling(3))
    stamped = contents()
    for path, text in stamped.items():
        path.write_bytes(text.partition(b"\n")[2])
    assert "net.c exists, and is not marked" in error_of(*compiling(4))
    tercel(*compiling(3))
    assert contents() == stamped


def test_the_checksum_stays_the_same_between_releases():
    checksum = 0xCBF29CE484222325
    for byte in b"int x;\n":
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    stamp = f"Written by tercel compile, which replaces it unless it is edited. Checksum: {checksum:016x}"
    Path("model.c").write_text(f"/* {stamp} */\nint x;\n")
    tercel("compile", compiling(3)[1], "-o", ".")
    assert "model_run" in Path("model.c").read_text()
