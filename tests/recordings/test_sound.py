"""soundfile gives the expected samples."""

import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from support.command import error_of, save_array, save_model, tercel, tercel_json
from support.confined import confined
from support.recordings import echo_model, output_of


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def tone(hertz, rate, seconds=0.25):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(int(rate * seconds)) / rate)


def save_sound(name, samples, rate=16000, subtype="PCM_16", format="WAV", **options):
    """Returns the samples as soundfile reads them again."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, samples, rate, subtype, format=format, **options)
    return soundfile.read(name)[0]


@pytest.mark.parametrize(
    "options",
    [
        *[
            {"subtype": each}
            for each in [
                "PCM_U8",
                "PCM_16",
                "PCM_24",
                "PCM_32",
                "FLOAT",
                "DOUBLE",
                "ULAW",
                "ALAW",
                "IMA_ADPCM",
            ]
        ],
        {"subtype": "PCM_24", "format": "WAVEX"},
        {"format": "RF64"},
        {"endian": "BIG"},
    ],
    ids=str,
)
def test_sample_formats(options):
    expected = save_sound("a.WAV", noise(3000), **options)
    np.testing.assert_array_equal(output_of(echo_model("1, T", "double"), "a.WAV")[0], expected)
    np.testing.assert_array_equal(
        output_of(echo_model("T"), "a.WAV"), soundfile.read("a.WAV", dtype="float32")[0]
    )


def test_integer_inputs():
    samples = save_sound("a.wav", noise(100))
    np.testing.assert_array_equal(
        output_of(echo_model("1, 100", "int16"), "a.wav")[0], soundfile.read("a.wav", dtype="int16")[0]
    )
    quantised = echo_model("1, 110", "int8", **{"tercel.quantization.x": f"{1 / 256},5"})
    expected = (np.rint(np.pad(samples, (10, 0)) * 256) + 5).clip(-128, 127)
    np.testing.assert_array_equal(output_of(quantised, "a.wav", "--maxlen", 110)[0], expected)
    assert "floats, int16 or" in error_of("run", echo_model("1, 100", "int64"), "-i", "a.wav")


@pytest.mark.parametrize(
    ("channels", "shape", "options", "arrange"),
    [
        (2, "N, 100", [], lambda x: x.mean(1)),
        (6, "1, 1, 100", [], lambda x: x.mean(1)[None]),
        (2, "1, T, 1", [], lambda x: x.mean(1)[:, None]),
        (2, "1, 100, 2", [], lambda x: x),
        (2, "N, 2, T", [], lambda x: x.T),
        (1, "1, 2, 100", [], lambda x: [x, x]),
        (2, "1, 200", ["--channels", 2], np.ravel),
    ],
)
def test_channels(channels, shape, options, arrange):
    expected = arrange(save_sound("a.wav", noise(100, channels)))
    np.testing.assert_allclose(output_of(echo_model(shape), "a.wav", *options)[0], expected, atol=1e-7)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000])
@pytest.mark.parametrize("key", ["sample_rate", "tercel.preprocessing.sample_rate"])
def test_the_rate_is_converted(rate, key):
    # A tone beyond the new rate's band must vanish, and not fold down.
    high = tone(10_000, rate) * (rate > 20_000)
    save_sound("a.wav", np.stack([tone(440, rate) + high, tone(3000, rate)], 1), rate, "FLOAT")
    result = output_of(echo_model("1, T, 2", **{key: "16000"}), "a.wav")[0]
    assert len(result) == 4000
    np.testing.assert_allclose(
        result[200:-200], np.stack([tone(440, 16000), tone(3000, 16000)], 1)[200:-200], atol=1e-4
    )


def test_a_rate_that_the_model_does_not_state():
    for name, rate in [("data/a/1.wav", 8000), ("data/b/1.wav", 16000)]:
        save_sound(name, tone(440, rate), rate)
    model = echo_model("1, T")
    assert (
        "states no rate, so it gets the sound's 8000 Hz" in tercel("run", model, "-i", "data/a/1.wav").stderr
    )
    assert "has 16000 Hz, but the model does not state" in error_of("run", model, "-i", "data")
    tercel("convert", model, "stored.onnx", "--sample-rate", 4000)
    assert output_of("stored.onnx", "data").shape == (2, 1000)


def test_lengths():
    samples = save_sound("a.wav", noise(10_000))
    model = echo_model("N, 400")
    assert "10000 samples, but the model takes 400" in error_of("run", model, "-i", "a.wav")
    assert "--window 400" in error_of("run", model, "-i", "a.wav")
    windows = output_of(model, "a.wav", "--window", 400, "--hop", 160)
    np.testing.assert_array_equal(windows, sliding_window_view(samples, 400)[::160])
    assert tercel_json("run", model, "-i", "a.wav", "--window", 400)["samples"][1] == "a.wav[400]"
    np.testing.assert_array_equal(output_of(model, "a.wav", "--maxlen", 400)[0], samples[:400])
    padded = output_of(echo_model("N, T"), "a.wav", "--maxlen", 12_000, "--pad", "end")
    np.testing.assert_array_equal(padded[0], np.pad(samples, (0, 2000)))
    assert "spectrogram" in error_of("run", echo_model("1, 49, 10, 1"), "-i", "a.wav")


def test_eval_takes_clips_of_any_length():
    model = save_model("""g (float[N, T] x) => (float[N, 2] y) <int64[1] time = {1}> {
        mean = ReduceMean (x, time)
        negated = Neg (mean)
        y = Concat <axis = 1> (mean, negated)
    }""")
    for i in range(5):
        save_sound(f"data/high.{i}.wav", noise(100 * i + 50) / 4 + 0.5)
        save_sound(f"data/low.{i}.wav", noise(70 * i + 50) / 4 + (0.5 if i == 3 else -0.5))
    result = tercel_json("eval", model, "data")
    assert (result["labels"], result["confusion"]) == (["high", "low"], [[5, 0], [1, 4]])
    assert result["worst"][0]["file"] == "data/low.3.wav"
    assert tercel_json("compare", model, model, "data")["outputs"][0]["error"] == 0


def test_a_model_with_state_takes_a_sound_in_steps():
    model = save_model("""g (float[1, 160] x, float[1, 1] total) => (y, next) <int64[1] time = {1}> {
        sum = ReduceSum (x, time)
        next = Add (total, sum)
        y = Identity (next)
    }""")
    sums = [
        save_sound(name, noise(length)).cumsum()[159::160]
        for name, length in [("a.wav", 700), ("b.wav", 480)]
    ]
    result = output_of(model, "a.wav", "b.wav", "--state", "total=next")
    np.testing.assert_allclose(result[:, 0], np.concatenate(sums), atol=1e-4)


def test_one_array_goes_with_each_window():
    samples = save_sound("a.wav", noise(1000))
    model = save_model("g (float[1, 100] x, float gain) => (y) { y = Mul (x, gain) }")
    result = output_of(model, "a.wav", save_array("gain.npy", 2), "--window", 100)
    np.testing.assert_array_equal(result, 2 * samples.reshape(10, 100))


def wav_header(data_bytes, rate=16000):
    fields = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return (
        b"RIFF"
        + struct.pack("<I", min(data_bytes + 36, 2**32 - 1))
        + b"WAVEfmt "
        + fields
        + b"data"
        + struct.pack("<I", data_bytes)
    )


def test_a_file_that_was_written_to_a_pipe():
    Path("a.wav").write_bytes(wav_header(2**32 - 1) + np.int16([1, -2, 3]).tobytes())
    assert output_of(echo_model("T", "int16"), "a.wav").tolist() == [1, -2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (wav_header(2000) + bytes(500), "cut short"),
        (wav_header(0), "no samples"),
        (wav_header(10)[:30], "cannot be decoded"),
        (b"ID3\3" + bytes(100), "an MP3 recording"),
        (b"1,2,3\n", "not a WAV recording"),
        (wav_header(10, rate=1) + bytes(10), "too far from the model's"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_sound_gets_one_error(content, cause):
    Path("a.wav").write_bytes(content)
    (line,) = error_of("run", echo_model("1, T"), "-i", "a.wav", "--sample-rate", 16000).splitlines()
    assert line.startswith("error: a.wav: ")
    assert cause in line


def test_a_sample_that_is_no_number():
    save_sound("a.wav", [0, 0.5, np.nan], subtype="FLOAT")
    assert "a.wav: sample 2, nan" in error_of("run", echo_model("1, T"), "-i", "a.wav")


@pytest.mark.parametrize(
    ("samples", "rate", "limit"), [(2**28 + 1, 16000, 2**28), (2**26 + 1, 16000, 2**26), (2**22, 100, 2**28)]
)
def test_a_long_recording_is_refused_before_it_is_decoded(samples, rate, limit):
    with open("a.wav", "wb") as file:
        file.write(wav_header(2 * samples, rate))
        file.truncate(44 + 2 * samples)
    message = confined("run", echo_model("1, T"), "-i", "a.wav", "--sample-rate", 16000, status=1)
    assert "limit" in message
    assert str(limit) in message
