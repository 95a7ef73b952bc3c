"""Attention with one head, ConvLSTM, CenterCrop, RMSNormalization and the spectrograms."""

import numpy as np
import pytest

from support.keras_oracle import check_branches, check_keras_model, import_keras, random_inputs

both_versions = pytest.mark.parametrize("version", [3, 2])


@both_versions
def test_attention(version, tmp_path):
    keras = import_keras(version)
    layers = keras.layers
    query, value = keras.Input((3, 2)), keras.Input((4, 2))
    key = layers.Dense(2)(value)
    asks, holds = layers.Masking()(query), layers.Masking()(value)
    steps = keras.Input((4,), dtype="bool")
    inner = keras.Model([query, value], layers.Attention(True, "concat")([query, value]))
    outputs = [
        layers.Attention(dropout=0.5)([query, value, key]),
        layers.Attention(use_scale=True)([value, value], use_causal_mask=True),
        *layers.Attention()([asks, holds], return_attention_scores=True, use_causal_mask=True),
        layers.Attention()([query, value], mask=[None, steps]),
        layers.GlobalAveragePooling1D()(layers.AdditiveAttention()([asks, holds])),
        layers.AdditiveAttention(use_scale=False)([query, holds, key]),
        inner([query, value]),
    ]
    model = keras.Model([query, value, steps], outputs)
    inputs = random_inputs(model)
    inputs[0][0, 2] = inputs[1][0, 0] = inputs[1][1, 2:] = 0
    inputs[2] = inputs[2] > -0.5
    check_keras_model(model, tmp_path, inputs)


@both_versions
def test_conv_lstm(version, tmp_path):
    keras = import_keras(version)
    layers = keras.layers
    x, steps = keras.Input((None, 4, 3, 2)), keras.Input((None,), dtype="bool")
    rows, cubes = layers.Reshape((-1, 12, 2))(x), layers.Reshape((-1, 2, 2, 3, 2))(x)
    y, *states = layers.ConvLSTM2D(2, (2, 3), strides=(2, 1), padding="same", return_state=True)(x)
    both_ways = layers.Bidirectional(layers.ConvLSTM1D(1, 2, return_sequences=True))
    outputs = [
        y,
        *states,
        layers.ConvLSTM2D(2, (3, 1), use_bias=False)(x, initial_state=states),
        layers.ConvLSTM1D(2, 3, dilation_rate=2, go_backwards=True, return_sequences=True)(rows, mask=steps),
        both_ways(rows, mask=steps),
        keras.Sequential([layers.ConvLSTM3D(2, 2, activation="softmax"), layers.BatchNormalization()])(cubes),
    ]
    model = keras.Model([x, steps], outputs)
    inputs = [random_inputs(model, open_size=3)[0], np.array([[1, 0, 1], [0, 1, 0]], bool)]
    check_keras_model(model, tmp_path, inputs)


@both_versions
@pytest.mark.parametrize("shape", [(7, 6, 2), (None, None, 2)])
def test_center_crop(version, shape, tmp_path):
    keras = import_keras(version)
    crops = [keras.layers.CenterCrop(*sides) for sides in [(4, 3), (7, 6), (9, 4), (3, 10)]]
    if version == 3:
        crops.append(keras.layers.CenterCrop(3, 1, data_format="channels_first"))
    check_branches(keras, shape, crops, tmp_path, suffixes=[".h5"])


def test_rms_normalization(tmp_path):
    keras = import_keras()
    norm = keras.layers.RMSNormalization
    after_convolution = keras.Sequential([keras.layers.Conv1D(2, 1), norm()])
    check_branches(keras, (3, 3), [norm(), norm([1, 2], 0.1), norm(1), after_convolution], tmp_path)


def test_mel_spectrogram(tmp_path):
    keras = import_keras()
    mel = keras.layers.MelSpectrogram
    layers = [
        mel(32, 8, num_mel_bins=6, top_db=15.0, ref_power=2.0),
        mel(20, 7, 15, "hamming", 8000, 4, 100.0, 3000.0, power_to_db=False, mag_exp=1.0),
        mel(16, 16, 10, None, num_mel_bins=3),
    ]
    check_branches(keras, (70,), layers, tmp_path)


def test_stft_spectrogram(tmp_path):
    keras = import_keras()
    stft = keras.layers.STFTSpectrogram
    layers = [stft(mode, 6) for mode in ["log", "magnitude", "psd", "real", "angle", "stft"]]
    layers += [stft("stft", 5, 3, 16, padding="same", expand_dims=True), keras.Sequential([stft("imag", 4)])]
    check_branches(keras, (20, 2), layers, tmp_path)
