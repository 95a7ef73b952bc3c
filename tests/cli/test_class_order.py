"""`eval` for a model without labels. The rows are one-hot, so a confusion matrix says what is predicted."""

import re
import subprocess

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from support.command import error_of, save_model, tercel, tercel_json
from support.data_sets import identity_model, write_rows
from support.paths import COMMAND, SAMPLES_DIR


def folder_with(confusion, names="abcdefghijkl"):
    for name, counts in zip(names, confusion, strict=False):
        write_rows(f"data/{name}.txt", np.repeat(np.eye(len(counts), dtype=int), counts, axis=0))
    return "data"


def offered_option(*arguments):
    return error_of("eval", *arguments).splitlines()[-1].strip()


@pytest.mark.parametrize("seed", range(8))
def test_the_offered_order_is_the_best_assignment(seed):
    random = np.random.default_rng(seed)
    classes = 5 + 4 * seed
    # Each row has a false lead, which a greedy choice would follow.
    confusion = random.integers(0, 12, (classes, classes)) * (random.random((classes, classes)) < 0.3)
    confusion[np.arange(classes), random.permutation(classes)] += 30
    confusion[np.arange(classes), random.integers(0, classes, classes)] += 33
    y, predicted = np.divmod(np.repeat(np.arange(classes**2), confusion.flat), classes)
    np.savez("data.npz", x=np.eye(classes)[predicted], y=y)
    arguments = [identity_model(classes), "data.npz"]
    best = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    message = error_of("eval", *arguments)
    assert re.search(f"gets {confusion.trace()} of {confusion.sum()} .* gets {best}\\.", message)
    assert tercel_json("eval", *arguments, *offered_option(*arguments).split())["correct"] == best


@pytest.mark.parametrize(
    ("confusion", "labels"),
    [
        ([[1, 9], [10, 0]], "b,a"),
        ([[350, 650], [650, 350]], "b,a"),
        ([[0, 400], [12, 0]], "b,a"),
        (np.eye(12, dtype=int)[[1, 0, *range(2, 12)]] * 20, "b,a,c,d,e,f,g,h,i,j,k,l"),
        (np.eye(8, dtype=int)[::-1] * 4, "h,g,f,e,d,c,b,a"),
        ([[0, 0, 50], [3, 0, 1], [50, 0, 0]], "c,b,a"),
    ],
    ids=["small", "weak model", "rare class", "one pair", "many pairs", "class never predicted"],
)
def test_a_clearly_better_order_stops_it(confusion, labels):
    arguments = [identity_model(len(confusion)), folder_with(confusion)]
    assert offered_option(*arguments) == f"--labels {labels}"
    given = ",".join(sorted(labels.split(",")))
    assert tercel_json("eval", *arguments, "--labels", given)["correct"] == np.trace(confusion)


@pytest.mark.parametrize(
    "confusion",
    [
        [[0, 3], [3, 0]],
        np.eye(5, dtype=int)[::-1],
        [[480, 520], [530, 470]],
        [[50, 0], [900, 0]],
        [[45, 5], [800, 100]],
        [[200, 0, 0], [0, 20, 0], [0, 150, 1]],
        np.random.default_rng(0).multinomial(6, [1 / 12] * 12, 12),
    ],
    ids=["few rows", "a row each", "coin", "constant", "biased", "two merged", "noise"],
)
def test_a_poor_model_or_few_rows_give_figures(confusion):
    result = tercel_json("eval", identity_model(len(confusion)), folder_with(confusion))
    assert result["confusion"] == np.asarray(confusion).tolist()


@pytest.mark.parametrize("names", [["it's", "$HOME `id` *", 'a"é\\'], ["-1", "1", "2"]])
def test_the_option_can_be_pasted_into_a_shell(names):
    option = offered_option(identity_model(3), folder_with(np.eye(3, dtype=int)[[0, 2, 1]] * 20, names))
    shown = subprocess.check_output(["sh", "-c", f'"$0" eval model.onnx data {option}', COMMAND], text=True)
    assert "100.00%" in shown


def test_a_name_that_the_option_cannot_spell():
    assert "a list cannot spell 'a,b'" in offered_option(
        identity_model(2), folder_with([[0, 20], [20, 0]], ["a,b", "c"])
    )


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (range(12), range(12)),
        ([f"{i:03}" for i in range(12)], range(12)),
        ([0, 2, "07", 11], [0, 2, 7, 11]),
        (range(1, 13), range(12)),
        (range(5, 65, 5), range(12)),
        ([3, "03"], [3, 3]),
    ],
)
def test_numbered_files_are_those_classes(names, classes):
    folder = folder_with(np.eye(12, dtype=int)[list(classes)], names)
    assert tercel_json("eval", identity_model(12), folder)["correct"] == len(classes)


@pytest.mark.parametrize(("labels", "correct"), [("a,b,c", 2), ("0,1,2", 2), ("2,1,0", 0)])
def test_numbered_files_beside_labels(labels, correct):
    folder = folder_with([[1, 0, 0], [0, 0, 1]], ["00", "02"])
    assert tercel_json("eval", identity_model(3), folder, "--labels", labels)["correct"] == correct


def test_an_argmax_is_an_index_even_if_the_labels_are_numbers():
    model = save_model("g (float[N, 3] x) => (int64[N] y) { y = ArgMax <axis = 1, keepdims = 0> (x) }")
    assert tercel_json("eval", model, folder_with(np.eye(3, dtype=int), "123"))["correct"] == 3
    assert offered_option(model, folder_with(np.eye(3, dtype=int)[::-1] * 20, "123")) == "--labels 3,2,1"


def test_a_class_that_the_data_lacks_does_not_shift_the_others():
    model = save_model("g (float[N, 1] x) => (int64[N, 1] y) { y = Cast <to = 7> (x) }")
    write_rows("data/a.txt", [[0]])
    write_rows("data/c.txt", [[2]])
    assert "data/c.txt:1: the model gives the class 2" in error_of("eval", model, "data")
    assert tercel_json("eval", model, "data", "--labels", "a,b,c")["correct"] == 2


@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason="the public samples are missing")
def test_real_gestures():
    folder = SAMPLES_DIR / "keras-lite" / "fm623a-gesture"
    arguments = [folder / "model.json", folder / "data", "--mean", 2642.4536, "--std", 10607.848]
    option = offered_option(*arguments)
    assert option == "--labels right,down,stop,left,up"
    assert "correct   494" in tercel("eval", *arguments, *option.split()).stdout
