"""Writing keras-lite JSON, and running it as a board would."""

import json
import math
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel import _core
from tercel._errors import ArgumentTypeError, InvalidArgumentError, InvalidModelError


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Writes a live Keras 2 or 3 model as keras-lite JSON.

    Raises for what the format cannot express, and warns of what the boards' firmware gets wrong.
    """
    if not (hasattr(model, "layers") and hasattr(model, "save")):
        raise ArgumentTypeError(
            f"model must be a Keras model, not {type(model).__name__}; for a file, use 'tercel convert'"
        )
    if not model.built:
        raise InvalidArgumentError("the model has no weights yet; start it with an Input, or train it")
    with tempfile.TemporaryDirectory() as folder:
        # Every Keras accepts this name. Those before 2.12 write HDF5 under it, which is read just as well.
        saved = Path(folder, "model.keras")
        model.save(str(saved))
        messages = _core.write_keras_lite(saved, path, f"model '{model.name}'")
    for message in messages:
        warnings.warn(message, stacklevel=2)


class Model:
    """A keras-lite JSON model, with the methods of the boards' class and the results of Keras."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._session = _core.Session(path, threads=1)
        try:
            self._activation = json.loads(Path(path).read_bytes())["layers"][-1].get("activation")
        except ValueError:
            raise InvalidModelError(f"{path} is not keras-lite JSON; run it with tercel.Session") from None
        spec = self._session.get_inputs()[0]
        self._input = spec.name
        self._sample = tuple(size if isinstance(size, int) else -1 for size in spec.shape[1:])

    def predict(self, x: ArrayLike) -> NDArray[np.float32]:
        """One row of outputs for each sample. A sample is a flat row, or has the model's own shape."""
        output: NDArray[np.float32] = self._session.run(None, {self._input: self._batch_of(x)})[0]
        return output

    def predict_classes(self, x: ArrayLike) -> NDArray[Any]:
        """Each sample's best class after a softmax, 0 or 1 after a sigmoid, and otherwise the outputs."""
        output = self.predict(x)
        if self._activation == "softmax":
            return np.asarray(output.argmax(axis=-1))
        if self._activation == "sigmoid":
            return (output >= 0.5).astype(np.uint16)
        return output

    def _batch_of(self, x: ArrayLike) -> NDArray[np.float32]:
        try:
            batch = np.atleast_2d(np.asarray(x, np.float32))
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"x must be rows of numbers, all of one length: {error}") from None
        if batch.ndim == 2 and -1 not in self._sample and batch.shape[1] == math.prod(self._sample):
            return batch.reshape(len(batch), *self._sample)
        return batch
