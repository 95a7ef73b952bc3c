"""Real Keras as the oracle. TensorFlow takes seconds to import, so that waits until a test needs it.

keras = import_keras(3)
x = keras.Input((8, 3), name="x")
check_keras_model(keras.Model(x, keras.layers.Conv1D(4, 3)(x)), tmp_path)
"""

import functools
import importlib
import os
import warnings

import numpy as np
import onnx
import onnxruntime

import tercel
from support import command

SUFFIXES = (".h5", ".keras")


@functools.cache
def import_keras(version=3):
    os.environ.update(KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module({2: "tf_keras", 3: "keras"}[version])


def randomize_weights(model, seed=0):
    """Zero biases and unit scales would hide mistakes."""
    generator = np.random.default_rng(seed)
    for weight in model.weights:
        if "float" not in str(weight.dtype):
            continue
        shape = tuple(weight.shape)
        is_spread = "variance" in weight.name or "stddev" in weight.name
        values = generator.uniform(0.5, 2, shape) if is_spread else generator.uniform(-0.6, 0.6, shape)
        weight.assign(values.astype(np.float32))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()  # It computes with copies of its weights.
    return model


def random_inputs(model, batch=2, open_size=7, seed=1):
    generator = np.random.default_rng(seed)
    shapes = [[batch, *(size or open_size for size in tuple(x.shape)[1:])] for x in model.inputs]
    return [generator.normal(0, 1.5, shape).astype(np.float32) for shape in shapes]


def call_keras(model, inputs):
    """An eager call, which is much quicker than `predict`. Takes and returns lists."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = model(inputs[0] if len(inputs) == 1 else inputs, training=False)
    return [np.asarray(result) for result in (results if isinstance(results, list | tuple) else [results])]


def save_keras(model, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.save(str(path))
    return path


def to_onnx(path):
    """Converts a file with the command, and checks the result as ONNX."""
    target = path.with_name(path.name + ".onnx")
    command.tercel("convert", path, target)
    converted = onnx.load(target)
    onnx.checker.check_model(converted, full_check=True)
    return converted


def assert_matches_keras(session, inputs, expected, where):
    """Within 1e-4 of each output's largest value. The session is Tercel's or ONNX Runtime's."""
    names = [spec.name for spec in session.get_inputs()]
    results = session.run(None, dict(zip(names, inputs, strict=True)))
    for spec, result, wanted in zip(session.get_outputs(), results, expected, strict=True):
        label = f"{where}: {spec.name}"
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), label
        tolerance = 1e-4 * np.abs(np.nan_to_num(wanted.astype(np.float64))).max()
        np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance, err_msg=label)


def check_keras_model(model, folder, inputs=None, suffixes=SUFFIXES, randomize=True):
    """Compares Keras with Tercel on each kind of file, and with ONNX Runtime on the file's conversion.

    Returns the last conversion.
    """
    if randomize:
        randomize_weights(model)
    inputs = random_inputs(model) if inputs is None else inputs
    expected = call_keras(model, inputs)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for suffix in suffixes:
        path = save_keras(model, folder / f"model{suffix}")
        assert_matches_keras(tercel.Session(path, threads=1), inputs, expected, path.name)
        converted = to_onnx(path)
        peer = onnxruntime.InferenceSession(converted.SerializeToString(), options)
        assert_matches_keras(peer, inputs, expected, f"{path.name} in ONNX Runtime")
    return converted


def check_branches(keras, shape, layers, folder, **options):
    """Checks layers side by side on one input, which is much quicker than a model for each."""
    x = keras.Input(shape, name="x")
    outputs = []
    for layer in layers:
        result = layer(x)
        outputs += result if isinstance(result, list | tuple) else [result]
    return check_keras_model(keras.Model(x, outputs), folder, **options)
