"""Recurrent layers, attention and masks against real Keras."""

import numpy as np
import pytest

from support.keras_oracle import check_branches, check_keras_model, import_keras, random_inputs

# Padding behind, in front and between, none, and nothing else.
TOKENS = np.array([[3, 1, 4, 0, 0], [0, 0, 5, 2, 6], [0, 5, 0, 3, 0], [1, 2, 3, 4, 5], [0] * 5], np.float32)


@pytest.fixture(params=[3, 2], ids=["keras3", "keras2"])
def keras(request):
    return import_keras(request.param)


def test_recurrent_layers(keras, tmp_path):
    layers = keras.layers
    branches = [layers.GRU(3, reset_after=False), layers.SimpleRNN(3, activation="linear")]
    for cell in (layers.SimpleRNN, layers.LSTM, layers.GRU):
        branches += [
            cell(3, return_sequences=True, return_state=True),
            cell(2, go_backwards=True, return_sequences=True, use_bias=False),
            cell(2, go_backwards=True, activation="relu"),
        ]
    branches += [
        layers.LSTM(3, recurrent_activation="hard_sigmoid", activation="linear"),
        layers.GRU(3, recurrent_activation="hard_sigmoid", activation="elu"),
        lambda x: layers.GRU(2)(layers.LSTM(3, return_sequences=True)(layers.Conv1D(2, 2)(x))),
    ]
    check_branches(keras, (None, 4), branches, tmp_path)


def test_bidirectional(tmp_path):
    keras = import_keras()
    layers = keras.layers
    both = layers.Bidirectional
    branches = [
        both(layers.SimpleRNN(2, return_sequences=True), merge_mode=m) for m in ("sum", "mul", "ave", None)
    ]
    branches += [
        both(layers.LSTM(3, return_sequences=True, return_state=True)),
        both(layers.GRU(3)),
        both(layers.GRU(2), backward_layer=layers.LSTM(3, go_backwards=True)),
    ]
    check_branches(keras, (4, 3), branches, tmp_path)


def test_initial_states(keras, tmp_path):
    layers = keras.layers
    x = keras.Input((4, 3))
    _, h, c = layers.LSTM(2, return_state=True)(x)
    outputs = [
        layers.LSTM(2)(x, initial_state=[c, h]),
        layers.GRU(2, return_sequences=True)(x, initial_state=h),
        layers.Bidirectional(layers.SimpleRNN(2))(x, initial_state=[h, c]),
    ]
    check_keras_model(keras.Model(x, outputs), tmp_path)


@pytest.mark.parametrize("steps", [3, None])
def test_time_distributed(keras, steps, tmp_path):
    layers = keras.layers
    inner = keras.Sequential([keras.Input((4, 2)), layers.Conv1D(3, 2), layers.GlobalMaxPooling1D()])
    wrapped = [layers.Dense(3), layers.Conv1D(2, 3, padding="same"), layers.Flatten(), inner]
    check_branches(keras, (steps, 4, 2), map(layers.TimeDistributed, wrapped), tmp_path)


def test_attention(keras, tmp_path):
    attention = keras.layers.MultiHeadAttention
    x, memory, keys = keras.Input((None, 6)), keras.Input((4, 3)), keras.Input((4, 5))
    mask, image = keras.Input((None, 4), dtype="bool"), keras.Input((2, 3, 4))
    outputs = [
        attention(2, 3)(x, x),
        attention(2, 3)(x, x, use_causal_mask=True),
        attention(3, 2, value_dim=4, use_bias=False, output_shape=(2, 3))(x, memory, keys),
        attention(1, 2, output_shape=5)(query=x, value=memory, key=keys, attention_mask=mask),
        *attention(2, 2)(x, memory, attention_mask=mask, use_causal_mask=True, return_attention_scores=True),
        attention(2, 2)(image, image),
    ]
    model = keras.Model([x, memory, keys, mask, image], outputs)
    inputs = random_inputs(model)
    inputs[3] = inputs[3] > 0
    check_keras_model(model, tmp_path, inputs)


def test_masked_steps_are_skipped_wherever_they_are(keras, tmp_path):
    layers = keras.layers
    tokens = keras.Input((None,))
    x = layers.Dropout(0.5)(layers.Dense(3)(layers.Embedding(7, 4, mask_zero=True)(tokens)))
    other = layers.Embedding(7, 3, mask_zero=True)(layers.Rescaling(-1, 6)(tokens))

    start = layers.GlobalMaxPooling1D()(x)
    outputs = [
        layers.SimpleRNN(3)(x, initial_state=start),
        layers.Bidirectional(layers.SimpleRNN(3))(x, initial_state=[start, start]),
        layers.SimpleRNN(2, return_sequences=True)(x),
        layers.Bidirectional(layers.SimpleRNN(2))(x),
        layers.GlobalAveragePooling1D()(layers.Add()([x, other])),
        layers.GlobalAveragePooling1D()(x),
        layers.GlobalAveragePooling1D()(layers.Conv1D(2, 1)(x)),
        layers.GlobalAveragePooling1D()(layers.Add()([x, layers.Dense(3)(x)])),
        layers.GlobalAveragePooling1D()(layers.Add()([x, layers.Conv1D(3, 1)(x)])),
        layers.GlobalAveragePooling1D()(layers.Concatenate()([x, layers.Conv1D(2, 1)(x)])),
    ]
    if keras.__name__ == "keras":
        # These take seconds to trace in Keras 2, and need no other code.
        outputs += [
            layers.Bidirectional(layers.LSTM(2, return_sequences=True))(x),
            layers.GRU(2, go_backwards=True, return_sequences=True)(x),
            layers.GRU(2, zero_output_for_mask=True)(x),
            *layers.GRU(3, return_state=True)(x, initial_state=start, mask=keras.ops.not_equal(tokens, 0)),
            layers.LSTM(2)(x),
            layers.LSTM(2)(layers.Conv1D(2, 1)(x), mask=keras.ops.not_equal(tokens, 5)),
            layers.GlobalAveragePooling1D()(x * 2),
        ]
    check_keras_model(keras.Model(tokens, outputs), tmp_path, [TOKENS])


@pytest.mark.parametrize("normalizes_first", [False, True])
def test_masks_through_transformer_blocks(keras, normalizes_first, tmp_path):
    layers = keras.layers
    tokens = keras.Input((None,))
    x = layers.Embedding(7, 4, mask_zero=True)(tokens)
    for dropout in (0.1, 0):
        steps = layers.LayerNormalization()(x) if normalizes_first else x
        attended = layers.MultiHeadAttention(2, 2, dropout=dropout)(steps, steps, use_causal_mask=True)
        x = layers.Add()([x, attended])
    check_keras_model(keras.Model(tokens, [x, layers.GlobalAveragePooling1D()(x)]), tmp_path, [TOKENS])


@pytest.mark.parametrize("middle", ["SimpleRNN", "Bidirectional", "TimeDistributed"])
def test_a_mask_through_a_sequential_model(keras, middle, tmp_path):
    layers = keras.layers
    make = {
        "SimpleRNN": lambda: layers.SimpleRNN(3, return_sequences=True),
        "Bidirectional": lambda: layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True)),
        "TimeDistributed": lambda: layers.TimeDistributed(layers.Dense(2)),
    }
    stack = [layers.Masking(-1.0), layers.BatchNormalization(), make[middle](), layers.SimpleRNN(2)]
    x = np.stack([TOKENS - 1, TOKENS / 3 - 1], axis=-1)
    x[3, 1, 0] = -1  # A step counts if any of its features differs.
    check_keras_model(keras.Sequential([keras.Input((5, 2)), *stack]), tmp_path, [x])
