"""Fourier transforms, and the audio front ends that are made of them."""

from pathlib import Path

import numpy as np
import pytest

from support.command import error_of, save_model, tercel_json
from support.compare import assert_same
from support.compiled_cases import model_of
from support.firmware import check_compiled, run_compiled
from support.keras_oracle import call_keras, import_keras, save_keras
from support.oracle import random

TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}


def parts(z):
    return np.float32(np.stack([z.real, z.imag], axis=-1))


def report(path, *options):
    return tercel_json("compile", path, "-o", "out", "--name", "net", *options)


def arena_bytes():
    header = Path("out/net.h").read_text()
    return int(header.split("#define NET_ARENA_BYTES")[1].split()[0])


def test_transforms_of_any_length_against_numpy():
    real, pairs = random([2, 30, 1]), random([3, 12, 2])
    x, z = real[..., 0], pairs[..., 0] + 1j * pairs[..., 1]
    lengths = [1, 2, 7, 8, 16, 30, 45, 64, 100]
    cases = {
        **{f"DFT<onesided=1>(real, n{n})": np.fft.rfft(x, n) for n in lengths},
        "DFT(real)": np.fft.fft(x),
        "DFT(pairs, n16)": np.fft.fft(z, 16),
        "DFT(pairs, , first)": np.fft.fft(z, axis=0),
        "DFT<inverse=1>(pairs)": np.fft.ifft(z),
        "DFT<inverse=1>(real)": np.fft.ifft(x),
        "STFT(real, n7, , n16)": np.fft.rfft([[row[i : i + 16] for i in (0, 7, 14)] for row in x]),
        "STFT<onesided=0>(pairs, n2, window)": np.fft.fft(
            [[row[i : i + 8] for i in (0, 2, 4)] for row in z] * np.hanning(8)
        ),
    }
    feeds = {"real": real, "pairs": pairs}
    model = model_of(cases, feeds, first=0, window=np.float32(np.hanning(8)), **{f"n{n}": n for n in lengths})
    assert_same(check_compiled(model, feeds, peer=False), [parts(y) for y in cases.values()])


SPECTRUM = "$w = HannWindow(length); $z = STFT(x, hop, $w)"
MEL = "$m = MelWeightMatrix(bands, length, rate, low, high)"
TURNED = f"{SPECTRUM}; $t = Transpose<perm=[0,2,1,3]>($z)"
FRONT_ENDS = [
    f"{SPECTRUM}; $p = ReduceSumSquare<keepdims=0>($z, last); {MEL}; "
    "$b = MatMul($p, $m); $e = Add($b, low); Log($e)",
    f"{TURNED}; $s = Pow($t, two); $p = ReduceSum<keepdims=0>($s, last); $a = Sqrt($p); $q = Pow($a, two); "
    f"$u = Transpose<perm=[0,2,1]>($q); {MEL}; MatMul($u, $m)",
    f"{TURNED}; $re = Gather<axis=3>($t, zero); $im = Gather<axis=3>($t, one); "
    f"$a = Mul($re, $re); $b = Mul($im, $im); $p = Add($a, $b); {MEL}; $f = Transpose($m); MatMul($f, $p)",
    '$c = Cast<to=1>(pcm); $s = Div($c, high); $p = Pad<mode="reflect">($s, pads); $w = HannWindow(length); '
    f"$z = STFT($p, hop, $w); $a = ReduceL2<keepdims=0>($z, last); {MEL}; MatMul($a, $m)",
]
# The step must not absorb what only looks like the power.
NEAR_MISSES = [
    f"{SPECTRUM}; $re = Gather<axis=3>($z, zero); $a = Mul($re, $re); Add($a, $a)",
    f"{SPECTRUM}; ReduceSum<keepdims=0>($z, last)",
    f"{SPECTRUM}; ReduceSumSquare($z, items)",
    f"{SPECTRUM}; $p = ReduceL2<keepdims=0>($z, last); $q = Pow($p, low); {MEL}; MatMul($q, $m)",
    "$p = Pad(x, pads, two); $s = Mul($p, ramp); STFT($s, hop, , length)",
]


def front_ends(cases):
    feeds = {"x": random([2, 2000, 1], low=-0.1, high=0.1), "pcm": random([2, 2000, 1], np.int16, -999, 999)}
    numbers = {
        "low": np.float32(0.5),
        "high": np.float32(3800),
        "two": np.float32(2),
        "ramp": random([2064, 1]),
    }
    integers = {
        "length": 64,
        "hop": 40,
        "bands": 6,
        "rate": 8000,
        "last": [-1],
        "items": [0],
        "zero": 0,
        "one": 1,
    }
    return model_of(cases, feeds, pads=[0, 32, 0, 0, 32, 0], **numbers, **integers), feeds


def test_front_ends_against_onnx_runtime():
    check_compiled(*front_ends(FRONT_ENDS + NEAR_MISSES), **TOLERANCE)


@pytest.mark.parametrize("case", FRONT_ENDS, ids=["plain", "torchaudio", "librosa", "int16"])
def test_a_front_end_holds_no_spectrogram_and_no_copy_of_the_signal(case):
    layers = report(save_model(front_ends([case])[0]))["layers"]
    assert layers[0]["type"].endswith("+MatMul")
    assert arena_bytes() <= 2 * 49 * 6 * 4 + 2 * 64 * 4


@pytest.mark.parametrize(
    ("case", "message"),
    [("STFT(x, hop, v)", "must be constant"), ("DFT<inverse=1, onesided=1>(x)", "inverse of a one-sided")],
)
def test_refusals(case, message):
    model = model_of([case], {"x": random([1, 8, 2]), "v": random([4])}, hop=2)
    assert message in error_of("compile", save_model(model), "-o", "out")


def test_keras_spectrograms():
    keras = import_keras()
    signal = keras.Input((1600,))
    mel = keras.layers.MelSpectrogram(128, 80, 100, sampling_rate=8000, num_mel_bins=10, mag_exp=1.0)(signal)
    start = keras.layers.Cropping1D((0, 1500))(keras.layers.Reshape((1600, 1))(signal))
    stft = keras.layers.STFTSpectrogram("magnitude", 24, 20, 32)(start)
    model = keras.Model(signal, [mel, stft])
    x = random([1, 1600])
    expected = call_keras(model, [x])
    # Decibels are measured from the peak of the whole batch, so its size is not taken as 1.
    report(save_keras(model, Path("model.keras")), "--dim", "batch=1")
    assert arena_bytes() < x.nbytes / 2
    assert_same(run_compiled(Path("out"), [x], expected), expected, **TOLERANCE)


def test_tensorflow_lite_log_mel():
    import_keras()
    import tensorflow as tf

    def log_mel(x):
        magnitude = tf.abs(tf.signal.stft(x, 100, 60, 128, pad_end=True))
        return tf.math.log(tf.tensordot(magnitude, tf.signal.linear_to_mel_weight_matrix(10, 65), 1) + 1e-6)

    function = tf.function(log_mel, autograph=False)
    traced = function.get_concrete_function(tf.TensorSpec([1, 1600]))
    Path("model.tflite").write_bytes(
        tf.lite.TFLiteConverter.from_concrete_functions([traced], function).convert()
    )
    x = random([1, 1600])
    expected = [log_mel(x).numpy()]
    report("model.tflite")
    assert arena_bytes() < x.nbytes / 2
    assert_same(run_compiled(Path("out"), [x], expected), expected, **TOLERANCE)
