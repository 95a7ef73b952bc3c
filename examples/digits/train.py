"""Trains a small digit classifier, and writes it and some data beside this file."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

FOLDER = Path(__file__).resolve().parent
LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
FULL_INK = 16
SEED = 0
TABLE_ROWS = 200


def to_features(images: NDArray[np.float32]) -> NDArray[np.float32]:
    return images.reshape(len(images), -1) / np.float32(FULL_INK)


def to_onnx(network: MLPClassifier) -> onnx.ModelProto:
    """The scaling goes into the first layer's weights, so that the model takes raw pixels."""
    weights = {
        "w1": network.coefs_[0] / FULL_INK,
        "b1": network.intercepts_[0],
        "w2": network.coefs_[1],
        "b2": network.intercepts_[1],
    }
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["image"], ["pixels"]),
            helper.make_node("Gemm", ["pixels", "w1", "b1"], ["sums"]),
            helper.make_node("Relu", ["sums"], ["hidden"]),
            helper.make_node("Gemm", ["hidden", "w2", "b2"], ["logits"]),
            helper.make_node("Softmax", ["logits"], ["probabilities"]),
        ],
        "digits",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 8, 8])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", len(LABELS)])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(
        model, {"labels": "\n".join(LABELS), "tercel.preprocessing.pixels": f"{FULL_INK}..0"}
    )
    onnx.checker.check_model(model, full_check=True)
    return model


def write_table(images: NDArray[np.float32], digits: NDArray[np.int64]) -> None:
    rows = np.column_stack([digits, images.reshape(len(images), -1)])
    header = ",".join(["digit", *(f"p{i}" for i in range(images[0].size))])
    np.savetxt(FOLDER / "held_out.csv", rows, fmt="%d", delimiter=",", header=header, comments="")


def draw_seven() -> None:
    picture = Image.new("RGB", (256, 256), "white")
    pen = ImageDraw.Draw(picture)
    for stroke in [(70, 30), (196, 26), (160, 120), (104, 240)], [(76, 132), (210, 126)]:
        pen.line(stroke, (10, 10, 40), width=42, joint="curve")
    picture.resize((128, 128)).save(FOLDER / "seven.png", optimize=True)


def main() -> None:
    data = load_digits()
    train_images, test_images, train_digits, test_digits = train_test_split(
        data.images.astype(np.float32), data.target, test_size=0.25, stratify=data.target, random_state=SEED
    )
    network = MLPClassifier(hidden_layer_sizes=(64,), alpha=0.01, max_iter=1000, random_state=SEED)
    network.fit(to_features(train_images), train_digits)
    accuracy = network.score(to_features(test_images), test_digits)
    print(f"accuracy on {len(test_images)} held-out digits: {accuracy:.1%}")

    onnx.save(to_onnx(network), FOLDER / "digits.onnx")
    # The first held-out image of each digit, whether or not the network gets it right.
    _, firsts = np.unique(test_digits, return_index=True)
    np.save(FOLDER / "samples.npy", test_images[firsts])
    draw_seven()
    write_table(test_images[:TABLE_ROWS], test_digits[:TABLE_ROWS])


if __name__ == "__main__":
    main()
