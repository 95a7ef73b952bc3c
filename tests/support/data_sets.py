"""Small data sets and models for them, in the working folder."""

from pathlib import Path

from support.command import save_model


def identity_model(width, last="Identity"):
    return save_model(f"g (float[N, {width}] x) => (float[N, {width}] y) {{ y = {last} (x) }}")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def write_rows(name, rows, header=""):
    return write(name, header + "".join(",".join(map(str, row)) + "\n" for row in rows))
