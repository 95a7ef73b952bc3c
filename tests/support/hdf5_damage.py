"""Changes bytes of an HDF5 file, and takes the result through the whole import."""

import numpy as np

import tercel
from support.keras_files import zip_bytes
from tercel._errors import InternalError


def changed(content, place, new):
    return content[:place] + bytes(new) + content[place + len(new) :]


def zeros_for(spec):
    name = spec.type.removeprefix("tensor(").removesuffix(")")
    shape = [size if isinstance(size, int) else 1 for size in spec.shape]
    return np.zeros(shape, "float32" if name == "float" else name)


def outcome_of(model):
    try:
        session = tercel.Session(model, threads=1)
        inputs = {x.name: zeros_for(x) for x in session.get_inputs()}
        session.run(None, inputs)
    except InternalError:
        raise
    except tercel.Error:
        return "error"
    return "answer"


def outcomes_of_flips(content, flips, members=None):
    """With `members`, the file is the weights of that .keras archive, whose own checksums stay right."""
    files = (changed(content, place, [content[place] ^ 1 << bit]) for place, bit in flips)
    return [
        outcome_of(zip_bytes(members | {"model.weights.h5": file}) if members else file) for file in files
    ]
