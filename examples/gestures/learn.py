"""Trains on train/, and writes gestures.keras. options.txt gets its labels and its normalisation."""

from pathlib import Path

import keras

from tercel.keras_lite import Data_reader

reader = Data_reader("train", mode="categorical")
rows, labels = reader.read(random_seed=0)
mean, std = rows.mean(), rows.std()

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input(rows.shape[1:]),
        keras.layers.Reshape((-1, 3)),
        keras.layers.Conv1D(8, 5, activation="relu"),
        keras.layers.MaxPooling1D(2),
        keras.layers.Conv1D(16, 3, activation="relu"),
        keras.layers.GlobalMaxPooling1D(),
        keras.layers.Dense(labels.shape[1], activation="softmax"),
    ]
)
model.compile(optimizer=keras.optimizers.Adam(0.01), loss="categorical_crossentropy")
model.fit((rows - mean) / std, labels, epochs=8, verbose=0)
model.save("gestures.keras")

Path("options.txt").write_text(f"--labels {','.join(reader.label_name)} --mean {mean:.2f} --std {std:.2f}\n")
