"""Presses Tab in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from support.command import error_of, tercel

# What is typed, and what Tab makes of it.
CASES = {
    "ins": "inspect",
    "--vers": "--version",
    "--completion z": "--completion zsh",
    "run mod": "run model.onnx",
    "run model.onnx --thr": "run model.onnx --threads",
    "run model.onnx -i sam": "run model.onnx -i samples.npy",
    "run model.onnx --threads sam": "run model.onnx --threads sam",
    "inspect --thr": "inspect --thr",
    "eval a b --mode bi": "eval a b --mode binary",
    "eval a b --pad=fr": "eval a b --pad=front",
}
# Each loads the script, and defines a `tercel` that shows its arguments.
SHOW = 'tercel() { echo "<<$*>>"; }'
TERMINALS = {
    "bash": (["bash", "--norc", "-i"], f"source ./_tercel; {SHOW}"),
    "zsh": (["zsh", "-fi"], f"fpath+=($PWD); autoload -U compinit; compinit -uD; {SHOW}"),
}
# A shell has no use for the sanitizers, which may have been preloaded.
ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": "."}


def prepare(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    Path("_tercel").write_text(tercel("--completion", shell).stdout)
    Path("model.onnx").touch()
    Path("samples.npy").touch()


def arguments_shown(terminal):
    shown = b""
    while not (match := re.search(rb"<<([^$]*)>>", shown)):
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096)
    return match[1].decode()


@pytest.mark.parametrize("shell", TERMINALS)
def test_tab_on_a_terminal(shell):
    prepare(shell)
    command, setup = TERMINALS[shell]
    terminal, other = pty.openpty()
    streams = {"stdin": other, "stdout": other, "stderr": other}
    with subprocess.Popen(command, **streams, env=ENVIRONMENT, start_new_session=True) as process:
        try:
            os.write(terminal, f"{setup}; tercel ready\n".encode())
            assert arguments_shown(terminal) == "ready"
            for typed, completed in CASES.items():
                os.write(terminal, f"tercel {typed}\t\n".encode())
                assert arguments_shown(terminal).removesuffix("=") == completed
        finally:
            process.kill()
            os.close(terminal)
            os.close(other)


def test_fish():
    prepare("fish")
    for typed, completed in CASES.items():
        script = f"function tercel; end; source _tercel; complete -C 'tercel {typed}'"
        offered = subprocess.check_output(["fish", "-Nc", script], env=ENVIRONMENT, text=True)
        assert (offered or typed.split()[-1]).split()[0] == completed.split()[-1]


def test_bash_offers_all_that_the_help_lists():
    prepare("bash")

    def offered(*words):
        script = (
            f'source ./_tercel; COMP_WORDS=("$@"); COMP_CWORD={len(words)}; _tercel tercel "${{@: -1}}" x'
        )
        command = ["bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", "tercel", *words]
        return set(subprocess.check_output(command, env=ENVIRONMENT, text=True).split())

    commands = re.findall(r"^  (\w+)  ", tercel("--help").stdout, re.MULTILINE)
    assert "run" in commands
    assert offered("") == {*commands, "-h", "--help", "--version", "--completion"}
    for command in commands:
        listed = re.findall(r"^  (-\S+)", tercel(command, "--help").stdout, re.MULTILINE)
        assert offered(command, "-") == set(",".join(listed).split(","))


def test_another_shell_is_wrong_usage():
    assert "bash, fish or zsh" in error_of("--completion", "csh", status=2)
