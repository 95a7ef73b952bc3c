"""The model gives back its input, so a row's class is the position of its 1."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tercel as package
from support.command import error_of, tercel, tercel_json
from support.data_sets import identity_model, write
from support.recordings import grainy_picture, save_picture

ROWS = ["1,0,0\n", "0,1,0\n", "0,0,1\n"]
LABELS = ("--labels", "down,stop,up")


def folder(*names):
    """`names` has the files of each class."""
    for row, files in zip(ROWS, names, strict=True):
        for name in files.split():
            Path("data", name).parent.mkdir(parents=True, exist_ok=True)
            write(f"data/{name}", row)
    return ["eval", identity_model(3), "data"]


@pytest.mark.parametrize(
    "names",
    [
        ("down/1.csv down/2.csv", "stop/a.txt", "up/monday/1.csv up/tuesday/1.csv"),
        ("down.01.csv down.02.csv", "stop.01.csv", "up.1.csv.2kd8s.ingestion-5f6.csv up.csv"),
        ("down.txt DOWN.2.txt", "stop.txt", "Up.TXT up.CSV"),
        ("Down/1.csv down/1.csv", "stop/1.csv", "UP/1.csv up/2.CSV"),
    ],
)
@pytest.mark.parametrize("labels", [LABELS, ()])
def test_names_of_files_and_folders(names, labels):
    arguments = folder(*names)
    write("data/info.labels", '{"version": 1}')
    write("data/README.txt", "Recorded in 2024\nby three people\n")
    write("data/labels.txt", "down\nstop\nup\n")
    result = tercel_json(*arguments, *labels)
    assert result["labels"] == ["down", "stop", "up"]
    assert result["confusion"] == np.diag([2, 1, 2]).tolist()


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("0.5.txt", "1.5.txt", "2.txt"), ["0.5", "1.5", "2"]),
        (("0.01.csv 0.02.csv", "1.01.csv", "2.01.csv"), ["0", "1", "2"]),
        (("st.john.txt", "st.paul.txt", "york.txt"), ["st.john", "st.paul", "york"]),
        (("A.txt", "a.txt", "b.txt"), ["A", "a", "b"]),
        (("v1.0/a.txt", "v1.1/a.txt", "v2/a.txt"), ["v1.0", "v1.1", "v2"]),
    ],
)
def test_dots_and_case_that_belong_to_the_labels(names, labels):
    arguments = folder(*names)
    for options in ([], ["--labels", ",".join(labels)]):
        result = tercel_json(*arguments, *options)
        assert (result["labels"], result["accuracy"]) == (labels, 1)


def test_two_recordings_of_a_class_do_not_stand_in_for_a_missing_class():
    assert "has 2 labels: 'down', 'up'" in error_of(*folder("down.01.csv", "up.01.csv", "up.02.csv"))


def test_case_beyond_ascii_and_underscores():
    arguments = folder("ÉTÉ.txt", "стоп.txt", "egyptian_cat.txt")
    assert tercel_json(*arguments, "--labels", "été,Стоп,Egyptian cat")["accuracy"] == 1


def test_a_name_that_could_be_two_classes():
    arguments = folder("crane.txt", "", "owl.txt")
    assert "'crane' could be class 0 or 1" in error_of(*arguments, "--labels", "crane,crane,owl")
    assert "could be class 0 or 1" in error_of(*arguments, "--labels", "Crane,CRANE,owl")
    assert tercel_json(*arguments, "--labels", "crane,Crane,owl")["accuracy"] == 1
    Path("data/crane.txt").unlink()
    assert tercel_json(*arguments, "--labels", "crane,crane,owl")["accuracy"] == 1


def test_the_case_of_a_column():
    model = identity_model(3)
    table = write("table.csv", "a,b,c,LABEL\n1,0,0,Down\n1,0,0,down\n0,1,0,stop\n0,0,1,UP\n0,0,1,up\n")
    for labels in (LABELS, ()):
        assert tercel_json("eval", model, table, "--column", "label", *labels)["correct"] == 5
    table = write("table.csv", "a,b,Label,LABEL\n1,0,0,0\n")
    assert "2 columns are called 'label'" in error_of("eval", model, table, "--column", "label")
    assert tercel_json("eval", model, table, "--column", "LABEL")["correct"] == 1


def test_a_folder_s_own_tables_go_before_its_subfolders_and_plots():
    arguments = folder("down.txt old/a.txt", "stop.txt old/b.txt", "up.txt new/a.txt")
    for i in range(5):
        save_picture(f"data/plot{i}.png", grainy_picture())
    result = tercel(*arguments)
    assert "100.00%" in result.stdout
    assert "7 files or folders are skipped" in result.stderr


def test_lists_beside_class_folders_are_no_class():
    arguments = folder("down/1.csv", "stop/1.csv", "up/1.csv")
    write("data/testing_list.txt", "down/1.csv\nup/1.csv\n")
    write("data/up/notes.md", "Too fast")
    Path("data/up/loop").symlink_to("..")
    assert tercel_json(*arguments)["confusion"] == np.eye(3).tolist()


def test_a_subfolder_that_is_no_class():
    arguments = folder("down/1.csv", "stop/1.csv", "upp/1.csv")
    assert "data/upp: 'upp' is not one of the labels" in error_of(*arguments, *LABELS)
    assert "did you mean 'up'" in error_of(*arguments, *LABELS)


@pytest.mark.parametrize("labels", [LABELS, ()])
def test_the_parts_of_an_export_are_no_classes(labels):
    arguments = folder("training/down.1.csv", "testing/stop.1.csv", "validation/up.1.csv")
    assert "are parts of a data set, and not classes" in error_of(*arguments, *labels)


def workbook():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(), "an Excel workbook"),
        (b"\xff\xd8\xff\xe0" + bytes(100), "a JPEG picture"),
        (np.random.default_rng(0).bytes(20_000), "not text"),
        (b"<!DOCTYPE html>\n" + b"<p>Not found</p>\n" * 200, "an HTML or XML page"),
        (b'{"payload": {"values": [[1, 0, 0]]}}', "JSON"),
        (b"Dear all,\n" + b"here are the recordings.\n" * 200, "expected rows of numbers"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_table_gets_one_error(content, cause):
    arguments = folder("down.csv", "stop.csv", "up.1.csv")
    Path("data/up.2.csv").write_bytes(content)
    for command in ([*arguments, *LABELS], ["run", arguments[1], "-i", "data/up.2.csv"]):
        (line,) = error_of(*command).splitlines()
        assert line.startswith("error: data/up.2.csv: ")
        assert cause in line
    result = tercel(*arguments, *LABELS, "--skip-bad-rows")
    assert "100.00%" in result.stdout
    assert len(result.stderr.splitlines()) == 2


def test_many_files_give_few_notes():
    for i in range(300):
        write(f"data/up.{i}.csv", "a,b,c\n0,0,1\n")
    result = tercel("eval", identity_model(3), "data", *LABELS)
    assert "there is no file for 2 labels: 'down', 'stop'" in result.stderr
    assert len(result.stderr.splitlines()) == 7


NAMES = ["tench, Tinca tinca", "great white shark", "猫"]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).encode(),
        ("\ufeff" + "\r\n".join(NAMES) + " \r\n\r\n").encode(),
        "\r".join(NAMES).encode("utf-16"),
        "\r\n".join(f'"{name}"' if "," in name else name for name in NAMES).encode(),
        "".join(f"{i} {name}\n" for i, name in enumerate(NAMES)).encode(),
    ],
    ids=range(5),
)
def test_labels_from_a_file(content):
    Path("names").write_bytes(content)
    model = identity_model(3)
    assert tercel_json("inspect", model, "--labels", "names")["labels"] == NAMES
    assert (
        package.inspect(model, labels="names")["labels"]
        == package.inspect(model, labels=Path("names"))["labels"]
        == NAMES
    )


def test_labels_in_another_encoding():
    Path("names.txt").write_bytes("cat\ncafé\n".encode("latin-1"))
    assert "names.txt:2: this is not UTF-8" in error_of("inspect", identity_model(2), "--labels", "names.txt")


def test_labels_from_a_pipe():
    result = tercel("inspect", identity_model(2), "--labels", "/dev/stdin", input="0 fingers\n1 fingers\n")
    assert "0 fingers, 1 fingers" in result.stdout


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\n\nb\n", "names.txt:2: the line is empty"),
        ("\n", "has no labels"),
        ('{"0": "a"}', "is JSON"),
        (None, "cannot read"),
    ],
)
def test_a_bad_file_of_labels(content, cause):
    if content:
        write("names.txt", content)
    assert cause in error_of("inspect", identity_model(2), "--labels", "names.txt")
