"""Seeded damage to a valid file gives a result or a refusal, and a file that is read can be written back."""

import io
import json
import math
import random
import re
import zipfile

import numpy as np
import onnx.parser
import pytest

import tercel
from support import keras_lite as lite
from support.keras_files import archive_members, layer, zip_bytes
from tercel._errors import InternalError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = 200
TOKENS = re.compile(rb'"[^"]*"|-?[\w.]+|\s+|.', re.DOTALL)
NUMBERS = [b"0", b"1", b"-1", b"2", b"65", b"0.5", b"1e39", b"2147483648", b"9223372036854775807"]

TEXT = """<ir_version: 10, opset_import: ["" : 21, "local" : 1], metadata_props: ["labels": "a"]>
g (float[N, 3] x) => (float[N, 2] y) <float[3, 2] w = {1, 0, -2.5, 1, 3, 1}, bool c = {1}> {
  [product] p = MatMul(x, w)
  y = If(c) <then_branch = t () => (float[N, 2] a) { a = local.Leak <slope = 0.5> (p) },
             else_branch = e () => (float[N, 2] b) { b = Transpose <perm = [0, 1]> (p) }>
}
<domain: "local", opset_import: ["" : 21]>
Leak <slope> (u) => (v) { v = LeakyRelu <alpha: float = @slope> (u) }
"""
LITE = lite.lite_model(
    [6], lite.reshape(6, 1), lite.conv(1, 1), lite.pool(), lite.layer("Flatten"), lite.dense(2, 2, "softmax")
) | {"labels": ["a", "b"], "mean": 1, "sd": 2}
TABLES = [
    'a,b,c,label\n1,2.5,3,0\n4,5e1,-6,"1"\n7,8,9,0\n',
    "title\r\n1,5;2;3;0\r\n4;5,25;6;1\r\n",
    "1\t2\t3\t1\n\n4\t5\t6\t0\n",
]


def keras_config():
    def called(entry, *sources):
        return entry | {"inbound_nodes": [[[name, 0, 0, {}] for name in sources]] if sources else []}

    layers = [
        called(layer("InputLayer", "x", batch_shape=[None, 4, 3])),
        called(layer("Masking", "mask", mask_value=0), "x"),
        called(layer("Dense", "a", units=3, activation="relu"), "mask"),
        called(layer("Dense", "b", units=3), "a"),
        called(layer("Concatenate", "both", axis=-1), "a", "b"),
        called(layer("MaxPooling1D", "pool", pool_size=[2], strides=[1], padding="same"), "both"),
        called(layer("Reshape", "y", target_shape=[-1, 2]), "pool"),
    ]
    return layer("Functional", "net", layers=layers, input_layers=["x", 0, 0], output_layers=["y", 0, 0])


def npy_bytes(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def damaged(content, generator):
    """Changes one token. Most changes leave the syntax whole, and so reach the checks behind it."""
    tokens = TOKENS.findall(content)
    at = generator.choice([i for i, token in enumerate(tokens) if not token.isspace()])
    old = tokens[at]
    flipped = bytes([old[0] ^ 1 << generator.randrange(8)]) + old[1:]
    alike = [token for token in tokens if token[:1].isalpha() == old[:1].isalpha() and len(token) > 1]
    likely = NUMBERS if old[-1:].isdigit() else alike or [old]
    tokens[at] = generator.choice([b"", old * 2, flipped, *generator.choices(likely, k=3)])
    return b"".join(tokens)


def check_damage(content, use):
    """Returns the files that `use` takes, of which the first is whole."""
    use(content)
    taken = [content]
    generator = random.Random(1)
    for _ in range(ROUNDS):
        file = damaged(content, generator)
        try:
            use(file)
            taken.append(file)
        except InternalError as error:
            pytest.fail(f"{error}: {file!r}")
        except tercel.Error:
            continue
    assert 1 < len(taken) < ROUNDS
    return taken


def run(model):
    session = tercel.Session(model, threads=1, memory_budget=1 << 20)
    inputs = {}
    for x in session.get_inputs():
        shape = [min(size, 8) if isinstance(size, int) else 1 for size in x.shape or []]
        inputs[x.name] = np.arange(math.prod(shape), dtype=np.float32).reshape(shape)
    return session.run(None, inputs)


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        (onnx.parser.parse_model(TEXT).SerializeToString(), ".onnx"),
        (TEXT.encode(), ".onnxtxt"),
        (json.dumps(LITE).encode(), ".json"),
    ],
    ids=["binary", "text", "keras-lite"],
)
def test_models(content, suffix, tmp_path):
    source, first, second = (tmp_path / f"{name}{suffix}" for name in "abc")
    for file in check_damage(content, run)[:10]:
        source.write_bytes(file)
        tercel.convert(source, first)
        tercel.convert(first, second)
        assert first.read_bytes() == second.read_bytes(), file
        for before, after in zip(run(source), run(first), strict=True):
            np.testing.assert_array_equal(before, after)


def test_keras_configs():
    members = archive_members(version="2.15.0")
    config = json.dumps(keras_config()).encode()
    check_damage(config, lambda file: run(zip_bytes(members | {"config.json": file})))


@pytest.fixture
def score(tmp_path):
    model = b'<ir_version: 10, opset_import: ["" : 21]> g (float[N, 3] x) => (y) { y = Neg(x) }'

    def score_file(content, **options):
        (tmp_path / "data").write_bytes(content)
        tercel.evaluate(model, tmp_path / "data", threads=1, **options)

    return score_file


@pytest.mark.parametrize("table", TABLES, ids=["commas", "semicolons", "tabs"])
def test_data_sets(table, score):
    check_damage(table.encode(), lambda file: score(file, column=-1))


@pytest.mark.parametrize("dtype", ["<f4", ">i2"])
def test_arrays(dtype, score):
    samples, answers = npy_bytes(np.arange(6, dtype=dtype).reshape(3, 2).T), npy_bytes([0, 2])
    check_damage(samples, lambda file: score(zip_bytes({"x.npy": file, "y.npy": answers})))


def test_archives(score):
    members = {"x.npy": npy_bytes(np.eye(3)), "y.npy": npy_bytes(["a", "b", "c"])}
    dated = {zipfile.ZipInfo(name): content for name, content in members.items()}  # Always the same bytes.
    check_damage(zip_bytes(dated), score)
