"""Text data sets as NumPy arrays, through the reader of `tercel eval`."""

import codecs
import os
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel import _core
from tercel._arguments import whole_number
from tercel._errors import ArgumentTypeError, InvalidArgumentError

_MODES = ("categorical", "binary", "regression")


class Data_reader:
    """A folder with a text file for each label or, for regression, one file of features and targets.

    `label_name` orders the classes, and leaves out the files that it does not name. By default it is the
    files' names, sorted.
    """

    def __init__(
        self,
        path_name: str | os.PathLike[str],
        mode: str = "categorical",
        label_name: Iterable[str] | None = None,
    ) -> None:
        if mode not in _MODES:
            raise InvalidArgumentError(f"mode must be one of {_MODES}, not {mode!r}")
        if isinstance(label_name, str):
            raise ArgumentTypeError(f"label_name must be a list of names, such as {label_name.split(',')}")
        self.path_name = path_name
        self.mode = mode
        self.label_name = [] if label_name is None else list(label_name)
        if mode != "regression" and not self.label_name:
            self.label_name = _core.data_set_labels(path_name)
        if mode == "binary" and len(self.label_name) != 2:
            raise InvalidArgumentError(
                f"binary mode takes two labels, but has {self.label_name}; choose two with label_name"
            )

    def read(
        self,
        maxlen: int | None = None,
        shuffle: bool = True,
        random_seed: int | None = None,
        encoding: str = "utf-8",
    ) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """Returns a row for each sample, and the labels: one-hot rows, 0 or 1, or rows of targets.

        `maxlen` cuts rows at the end, and pads them with zeros at the front. A bad line is skipped with a
        warning. A seed gives the order of NumPy's legacy shuffle, and leaves the global generator alone.
        """
        data, answers, messages = _core.read_data_set(
            self.path_name,
            self.mode,
            self._labels_as_files_spell_them(),
            0 if maxlen is None else whole_number("maxlen", maxlen, 1, _core.LONGEST_MAXLEN),
            codecs.lookup(encoding or "utf-8").name,
        )
        for message in messages:
            warnings.warn(message, stacklevel=2)
        labels = self._encode(answers)
        if not shuffle:
            return data, labels
        order = np.random.RandomState(random_seed).permutation(len(data))
        return data[order], labels[order]

    def _labels_as_files_spell_them(self) -> list[str]:
        """macOS stores an accent apart from its letter, and a keyboard does not."""
        labels = [str(label) for label in self.label_name]
        if not os.path.isdir(self.path_name):
            return labels
        stems = _core.data_set_labels(self.path_name)
        spellings = {unicodedata.normalize("NFC", stem): stem for stem in stems}
        return [
            label if label in stems else spellings.get(unicodedata.normalize("NFC", label), label)
            for label in labels
        ]

    def _encode(self, answers: NDArray[np.float64]) -> NDArray[Any]:
        if self.mode == "regression":
            return answers
        if self.mode == "binary":
            return answers[:, 0].astype(np.int64)
        return np.equal(answers, np.arange(len(self.label_name))).astype(np.float32)
