"""Small files that ask for a great deal of memory."""

import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.command import DIGITS
from support.confined import (
    BUDGET,
    OVER_BUDGET,
    UNDER_ASAN,
    filled,
    graph,
    ints,
    listed,
    model_file,
    pools,
    refusal_of,
    result_of,
)
from support.keras_files import KERNEL, with_kernel
from tercel import _core

HUGE = 1 << 36


def model_of(nodes, **fields):
    output = helper.make_empty_tensor_value_info("y")
    return helper.make_model(helper.make_graph(nodes, "g", [], [output], **fields))


def test_a_huge_tensor_without_its_data():
    weights = TensorProto(name="y", data_type=TensorProto.FLOAT, dims=[HUGE])
    assert str(HUGE) in refusal_of(model_of([], initializer=[weights]))


@pytest.mark.skipif(UNDER_ASAN, reason="ASan aborts on a failed allocation")
def test_a_huge_result_without_a_budget():
    assert "not enough memory" in refusal_of(graph(filled("y", HUGE)))


def sparse(name, size):
    values, places = np.float32([5]), np.int64([1])
    return helper.make_sparse_tensor(
        numpy_helper.from_array(values, name), numpy_helper.from_array(places), [size]
    )


@pytest.mark.parametrize(("count", "size"), [(1, HUGE), (1000, 1 << 20)])
def test_sparse_tensors_that_are_huge_when_dense(count, size):
    tensors = [sparse(f"w{i}", size) for i in range(count)]
    total = helper.make_node("Sum", [tensor.values.name for tensor in tensors], ["y"])
    constants = [helper.make_node("Constant", [], [each.values.name], sparse_value=each) for each in tensors]
    for model in (model_of([total], sparse_initializer=tensors), model_of([*constants, total])):
        assert "save it as a dense tensor" in refusal_of(model)


def test_many_constants_that_are_each_small_enough_to_fold():
    """Folded, they would take 2.5 GB."""
    names = [f"v{i}" for i in range(2500)]
    nodes = "".join(filled(name, 1 << 18) for name in names) + f"y = Concat<axis = 0>({listed(names)})"
    # It is the run that asks for all of it at once, so the load came through.
    assert f"needs {2500 << 20} more bytes" in refusal_of(graph(nodes), "--memory-budget", "1G")


@pytest.mark.parametrize(
    ("nodes", "steps"),
    [
        (filled("c", 1 << 18), []),
        (filled("c", (1 << 18) + 3), ["ConstantOfShape"]),
        (filled("bytes", 1 << 20, value="int8[1] {1}") + "c = Cast<to = 1>(bytes)", []),
        ('s = Constant<value_strings = ["a"]>() c = StringConcat(s, s)', ["StringConcat"]),
    ],
    ids=["1 MB", "more", "widened", "strings"],
)
def test_what_is_not_folded_is_a_step_of_each_run(nodes, steps):
    model = model_file(f"g (int64 i) => (y) {{ {nodes} y = Gather(c, i) }}")
    assert _core.steps(model.read_bytes()) == [*steps, "Gather"]


def endless_loop(start, step):
    return f'v = {start} y = Loop<body = b (int64 i, bool c, x) => (c, z) {{ {step} }}>("", "", v)'


LONG_TEXT = f'text = Constant<value_strings = ["{"a " * 50_000}"]>()\n'
GREEDY = {
    "ConstantOfShape": filled("y", HUGE),
    "Range": f"a = Constant<value_int = 1>() b = Constant<value_int = {HUGE}>() y = Range(a, b, a)",
    "Tile": filled("x", 1) + ints("n", HUGE) + "y = Tile(x, n)",
    "Einsum": filled("x", 1 << 14) + 'y = Einsum<equation = "a,b,c->abc">(x, x, x)',
    "a padded pool": filled("x", 1, 1, 1)
    + f"y = MaxPool<kernel_shape = [1], pads = [{2**31 - 1}, {2**31 - 1}]>(x)",
    "a pool of nothing": filled("x", 1, 1, 0, HUGE)
    + "y = MaxPool<kernel_shape = [1, 1], pads = [1, 0, 1, 0]>(x)",
    "the plan of many pools": pools(2000, length=300_000, kernel=3),
    "Unique of nothing": filled("x", HUGE, 0) + "y = Unique<axis = 0>(x)",
    "a tensor that doubles": endless_loop("Constant<value_floats = [1.0]>()", "z = Concat<axis = 0>(x, x)"),
    "a string that doubles": endless_loop('Constant<value_string = "ab">()', "z = StringConcat(x, x)"),
    "a string expanded": LONG_TEXT + ints("n", 100_000) + "y = Expand(text, n)",
    "a string gathered": LONG_TEXT + filled("i", 100_000, value="int64[1] {0}") + "y = Gather(text, i)",
    "strings split": LONG_TEXT + ints("n", 200) + "x = Expand(text, n) y, counts = StringSplit(x)",
    "endless rows": ints("v", 1) + 'y = Loop<body = b (int64 i, bool c) => (c, v) {}>("", "")',
}


@pytest.mark.parametrize("case", GREEDY)
def test_the_budget_is_checked_before_allocating(case):
    assert OVER_BUDGET in refusal_of(graph(GREEDY[case]), *BUDGET)


def test_a_convolution_of_no_channels_does_not_walk_its_kernel():
    nodes = filled("x", 1, 0, HUGE) + filled("w", 1, 0, HUGE) + "y = Conv(x, w)"
    assert "float[1, 1, 1]" in result_of(graph(nodes))


def deflated_zeros(megabytes):
    """A raw deflate stream, made of one block many times."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * megabytes + packer.flush()


def write_zip_bomb(path, name, megabytes, stored_megabytes=0):
    """Stores the stream as it is, and then marks it as deflated in the archive's directory."""
    with zipfile.ZipFile(path, "w") as archive:
        if stored_megabytes:
            archive.writestr("stored.npy", bytes(stored_megabytes << 20))
        archive.writestr(name, deflated_zeros(megabytes))
    content = bytearray(path.read_bytes())
    entry = content.rindex(b"PK\1\2")
    struct.pack_into("<H", content, entry + 10, zipfile.ZIP_DEFLATED)
    struct.pack_into("<I", content, entry + 24, megabytes << 20)
    path.write_bytes(content)
    return path


def test_zip_bombs():
    message = "unpacks to more than 512 MB"
    assert message in refusal_of(write_zip_bomb(Path("bomb.keras"), "metadata.json", 3000))
    assert message in refusal_of(DIGITS, "-i", write_zip_bomb(Path("bomb.npz"), "x.npy", 3000))


def test_a_larger_archive_may_unpack_to_100_times_its_size():
    bomb = write_zip_bomb(Path("bomb.npz"), "x.npy", 3000, stored_megabytes=5)
    assert f"more than {100 * bomb.stat().st_size >> 20} MB" in refusal_of(DIGITS, "-i", bomb)


def test_no_archive_may_unpack_to_more_than_8_gb():
    with zipfile.ZipFile("bomb.npz", "w") as archive:
        archive.writestr("x.npy", bytes(90 << 20))
        entry = archive.getinfo("x.npy")
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, (8 << 30) + 1
    assert "more than 8192 MB" in refusal_of(DIGITS, "-i", "bomb.npz")


@pytest.mark.parametrize("shape", [(3, 3), (3 << 10, 1 << 18)], ids=["a huge chunk", "a huge data set"])
def test_hdf5_bombs(shape):
    def make(file):
        chunk = (3 << 10, 1 << 18)
        data = file.create_dataset(KERNEL, shape, "f4", maxshape=(None, None), chunks=chunk, compression=9)
        data.id.write_direct_chunk((0, 0), b"\x78\x9c" + deflated_zeros(3 << 10))

    Path("bomb.h5").write_bytes(with_kernel(make))
    assert "the weights unpack to more than" in refusal_of(Path("bomb.h5"))
