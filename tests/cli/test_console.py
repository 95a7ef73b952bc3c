"""Usage, exit status, and what reaches the terminal."""

import os
import re
import resource
import unicodedata
from pathlib import Path

import pytest

import tercel as package
from support.command import DIGITS, error_of, on_terminal, parse_model, save_model, tercel, tercel_json

COMMANDS = ["inspect", "run", "bench", "eval", "convert", "profile", "report", "compile"]


def model_with_name(name):
    model = parse_model("g (float[N] x) => (float[N] y) { y = Identity(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    return save_model(model)


def test_version():
    assert tercel("--version").stdout == f"tercel {package.__version__}\n"


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_has_examples_and_fits_80_columns(command):
    text = tercel(*command, "--help").stdout
    assert f"Examples:\n  tercel {''.join(command)}" in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "expected a command"),
        ("--bogus", "but got '--bogus'"),
        ("inpsect m", "did you mean 'inspect'?"),
        ("inspect", "MODEL is required"),
        ("inspect m --fast", "'inspect' has no option --fast"),
        ("inspect m --json=0", "--json takes no value"),
        ("inspect m --jsn=1", "did you mean '--json'?"),
        ("compile m --ouput out", "did you mean '--output'?"),
        ("--json inspect m", "--json must come after the command"),
        ("run m x.npy", "'x.npy' is one argument too many"),
        ("run m --top", "--top: expected K, but got nothing"),
        ("profile m --html --json", "--html: expected FILE, but got the option --json"),
        ("profile m -o report.html", "use --html"),
        ("inspect m --dim batch", "batch=1"),
        ("inspect m --dim batch=-1", "'-1'"),
        ("inspect m --shape x=1x3", "'1x3'"),
        ("inspect m --shape x=99999999999999999999", "whole number"),
        ("inspect m --labels a,,b", "--labels"),
        ("run m --top 0", "--top"),
        ("run m --top 1 --top 2", "--top may be given only once"),
        ("run m --threads many", "--threads"),
        ("run m -o out.txt", ".npz"),
        ("run m -i", "-i: expected [NAME=]FILE"),
        ("convert m", "OUT is required"),
    ],
)
def test_wrong_usage_gives_status_2(arguments, message):
    error = error_of(*arguments.split(), status=2)
    assert message in error
    assert "--help" in error


def test_a_missing_model_gives_status_1():
    assert "absent.onnx" in error_of("inspect", "absent.onnx")


def test_colour_only_on_a_terminal_that_wants_it():
    assert "\x1b[" in on_terminal("inspect", DIGITS)
    assert "\x1b" not in on_terminal("inspect", DIGITS, NO_COLOR="1")
    assert "\x1b" not in on_terminal("inspect", DIGITS, TERM="dumb")
    assert "\x1b" not in on_terminal("inspect", "absent.onnx", NO_COLOR="1")
    assert "\x1b" not in tercel("inspect", DIGITS).stdout


@pytest.mark.parametrize("columns", [60, 80])
@pytest.mark.parametrize("filler", ["a", "層"])
def test_long_names_are_shortened_only_on_a_terminal(columns, filler):
    name = f"start{filler * 200}end"
    shown = on_terminal("inspect", model_with_name(name), "--ops", columns=columns, NO_COLOR="1")
    for line in shown.splitlines():
        assert sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line) <= columns
    assert re.search(r"start\S*\.\.\.\S*end", shown)
    assert name in tercel("inspect", "model.onnx", "--ops").stdout


@pytest.mark.parametrize("command", ["inspect", "run"])
def test_control_characters_are_escaped(command):
    shown = on_terminal(command, model_with_name("a\x1b[2J\r\x9b\u202eb"), NO_COLOR="1")
    assert r"a\x1b[2J\x0d\xc2\x9b\xe2\x80\xaeb" in shown
    assert shown.replace("\n", "").isprintable()


def test_a_name_that_is_not_utf8():
    path = Path(model_with_name('bad"##'))
    path.write_bytes(path.read_bytes().replace(b"##", b"\xff\xfe"))
    assert tercel_json("inspect", path)["inputs"][0]["name"] == 'bad"\ufffd\ufffd'
    assert r'bad"\xff\xfe' in tercel("inspect", path).stdout


def test_a_closed_pipe_is_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    assert "cannot write to standard output" in tercel("inspect", DIGITS, stdout=writer, status=1).stderr
    os.close(writer)


def test_a_full_disk_is_an_error():
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with open("out.txt", "w") as file:
        result = tercel("inspect", DIGITS, stdout=file, preexec_fn=allow_only_small_files, status=1)
    assert "cannot write to standard output" in result.stderr

    Path("old.onnx").write_text("old")
    result = tercel("convert", DIGITS, "old.onnx", preexec_fn=allow_only_small_files, status=1)
    assert "old.onnx" in result.stderr
    assert Path("old.onnx").read_text() == "old"


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan aborts on a failed allocation")
def test_running_out_of_memory_is_an_error():
    def allow_2_gb():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    result = tercel("bench", model_with_name("x"), "--dim", f"N={1 << 30}", preexec_fn=allow_2_gb, status=1)
    assert "not enough memory" in result.stderr
