import subprocess
import sys

import numpy as np
import pytest

from support.command import DIGITS
from support.keras_lite import conv, dense, layer, lite_model, predict, save_json
from support.paths import PYTHON_DIR
from tercel import Error, keras_lite

ROWS = np.random.default_rng(0).normal(0, 2, (9, 6))


@pytest.fixture
def load(tmp_path):
    return lambda model: keras_lite.Model(save_json(model, tmp_path / "model.json"))


def test_softmax_gives_the_best_class(load):
    model = lite_model([6], dense(6, 3, "softmax"))
    np.testing.assert_array_equal(
        load(model).predict_classes(ROWS), predict(model, ROWS).argmax(1), strict=True
    )


def test_sigmoid_gives_one_from_a_half_upwards(load):
    model = lite_model([1], dense(1, 2, "sigmoid") | {"weights": [[[1, -1]], 0]})
    assert load(model).predict_classes([[-1], [0], [1]]).tolist() == [[0, 1], [1, 1], [1, 0]]


def test_other_models_give_their_outputs(load):
    model = lite_model([6], dense(6, 2), mean=1, sd=2, labelMaxAbs=10)
    np.testing.assert_allclose(
        load(model).predict_classes(ROWS), predict(model, (ROWS - 1) / 2) * 10, atol=1e-4
    )


def test_sequences_may_be_flat_rows_matrices_or_one_row(load):
    model = lite_model([3, 2], conv(2, 4, 2), layer("Flatten"))
    loaded, matrices = load(model), ROWS.reshape(9, 3, 2)
    for x, count in ((ROWS, 9), (list(matrices), 9), (ROWS[0].tolist(), 1)):
        np.testing.assert_allclose(loaded.predict(x), predict(model, matrices[:count]), atol=1e-5)


@pytest.mark.parametrize("x", [[[1, 2]], [[1] * 6, [2]], "rows"])
def test_rows_that_do_not_fit_are_refused(load, x):
    with pytest.raises(Error):
        load(lite_model([6], dense(6, 1))).predict(x)


def test_other_things_are_refused(tmp_path):
    with pytest.raises(ValueError, match="not keras-lite JSON"):
        keras_lite.Model(DIGITS)
    with pytest.raises(FileNotFoundError):
        keras_lite.Model(tmp_path / "missing.json")
    with pytest.raises(TypeError, match="must be a Keras model, not str"):
        keras_lite.save("model.keras", tmp_path / "model.json")


def test_keras_is_not_imported():
    script = "import sys, tercel.keras_lite; assert not {'keras', 'tensorflow'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=PYTHON_DIR).returncode == 0
