"""Random weights for MatMulNBits."""

import numpy as np

import tercel
from support.oracle import random
from support.rewriting import make_model


def packed(numbers, bits):
    """Along the last axis, lowest bits first."""
    per_byte = 8 // bits
    padded = np.pad(numbers, [(0, 0)] * (numbers.ndim - 1) + [(0, -numbers.shape[-1] % per_byte)])
    parts = padded.reshape(*numbers.shape[:-1], -1, per_byte) << (bits * np.arange(per_byte))
    return parts.sum(axis=-1).astype(np.uint8)


class Blocks:
    """A MatMulNBits's constants, and the real weights of [depth, columns] that they stand for."""

    def __init__(self, depth, columns, bits=4, block=32, zeros=None, scale_type=np.float32):
        count = -(-depth // block)
        stored = random([columns, count, block], np.int64, 0, 1 << bits)
        stored[0], stored[-1] = (1 << bits) - 1, 0
        scales = (random([columns, count]) / (1 << bits)).astype(scale_type).astype(np.float32)
        points = np.full(scales.shape, 1 << (bits - 1))
        self.inputs = [packed(stored, bits), scales]
        if zeros == "packed":
            points = random(scales.shape, np.int64, 0, 1 << bits)
            self.inputs.append(packed(points, bits))
        elif zeros == "real":
            points = random(scales.shape, low=0, high=1 << bits)
            self.inputs.append(points)
        self.real = ((stored - points[..., None]) * scales[..., None]).reshape(columns, -1)[:, :depth].T
        self.attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
        self.constants = dict(zip("wsz", self.inputs, strict=False))

    def call(self, x, accuracy_level=0):
        listed = ", ".join(f"{name} = {value}" for name, value in self.attributes.items())
        names = ", ".join(self.constants)
        return f"com.microsoft.MatMulNBits<{listed}, accuracy_level = {accuracy_level}>({x}, {names})"

    def times(self, x, accuracy_level, threads=1):
        model = make_model(f"y = {self.call('x', accuracy_level)}", {"x": x}, self.constants)
        return tercel.Session(model.SerializeToString(), threads).run(None, {"x": x})[0]
