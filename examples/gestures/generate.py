"""Writes made-up accelerometer readings of four gestures to train/ and test/, a text file for each."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

STEPS = 32
GESTURES = ("circle", "rest", "shake", "tap")
ONE_G = 1000


def movement(gesture: str, random: np.random.Generator) -> NDArray[np.float64]:
    """[time, axis], in g."""
    time = np.linspace(0, 1, STEPS)
    angle = 2 * np.pi * (time * random.uniform(0.8, 1.3) + random.uniform())
    motion = np.zeros((STEPS, 3))
    if gesture == "circle":
        motion[:, 0], motion[:, 1] = np.cos(angle), np.sin(angle)
    elif gesture == "shake":
        motion[:, 0] = np.sin(4 * angle)
    elif gesture == "tap":
        motion[:, 2] = 2 * np.exp(-(((time - random.uniform(0.2, 0.8)) / 0.05) ** 2))
    return motion * random.uniform(0.4, 1.2)


def readings(gesture: str, random: np.random.Generator) -> NDArray[np.float64]:
    """x, y, z, x, y, z... in thousandths of g, with gravity and noise."""
    sensed = movement(gesture, random) + np.array([0, 0, 1]) + random.normal(0, 0.15, (STEPS, 3))
    return np.ravel(ONE_G * sensed)


def main() -> None:
    random = np.random.default_rng(0)
    for folder, count in ((Path("train"), 150), (Path("test"), 50)):
        folder.mkdir(exist_ok=True)
        for gesture in GESTURES:
            rows = [readings(gesture, random) for _ in range(count)]
            np.savetxt(folder / f"{gesture}.txt", rows, fmt="%.0f", delimiter=",")


if __name__ == "__main__":
    main()
