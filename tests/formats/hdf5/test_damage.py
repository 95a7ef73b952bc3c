"""Damaged HDF5 gives an answer or an error, soon and in little memory."""

import io
import random
import re
import struct

import h5py
import numpy as np
import pytest

import tercel
from support.confined import confined_python
from support.hdf5_damage import changed, outcomes_of_flips
from support.hdf5_files import SMALL_FORMS, TABLE, numbers, partly_written, stored, table_model
from support.keras_files import archive_members, h5_bytes
from support.paths import SAMPLES_DIR


def refusal(content):
    with pytest.raises(tercel.Error) as caught:
        tercel.Session(content)
    return str(caught.value)


def address(number):
    return struct.pack("<Q", number)


@pytest.fixture(scope="module")
def confined():
    with confined_python() as call:
        yield call


def files_to_flip():
    members = archive_members()
    yield pytest.param(h5_bytes(), None, id="h5")
    yield pytest.param(members["model.weights.h5"], members, id="keras")
    for libver in ["earliest", "latest"]:
        for name in ["extensible array, packed", "B-tree", "dense links and attributes"]:
            yield pytest.param(table_model(*SMALL_FORMS[name], libver=libver), None, id=f"{name}, {libver}")


@pytest.mark.parametrize(("content", "members"), list(files_to_flip()))
def test_single_bits(content, members, confined):
    # Much of a small file is unused zeros, so the bits are near bytes that say something.
    places = [i for i in range(len(content)) if any(content[max(i - 7, 0) : i + 1])]
    generator = random.Random(0)
    flips = [(generator.choice(places), generator.randrange(8)) for _ in range(250)]
    assert set(confined(outcomes_of_flips, content, flips, members)) == {"answer", "error"}


@pytest.mark.parametrize(("place", "value"), [(903, 1), (2132, 4), (836, 52)])
def test_bytes_that_crash_the_hdf5_library(place, value):
    path = SAMPLES_DIR / "keras" / "keypoint_classifier.hdf5"
    if not path.exists():
        pytest.skip("there are no samples")
    assert re.search(r"damaged \(the .* at byte \d+", refusal(changed(path.read_bytes(), place, [value])))


@pytest.mark.parametrize(
    ("name", "signatures"),
    [
        ("fixed array", ["\x89HDF", "OHDR", "FAHD", "FADB"]),
        ("extensible array", ["EAHD", "EAIB", "EADB"]),
        ("B-tree", ["BTHD", "BTLF"]),
        ("dense links and attributes", ["FRHP", "FHDB"]),
    ],
)
def test_checksums_of_structures(name, signatures):
    content = table_model(*SMALL_FORMS[name], libver="latest")
    for signature in signatures:
        start = content.index(signature.encode("latin-1"))
        place = start + (12 if signature != "FAHD" else 16)
        message = refusal(changed(content, place, [content[place] ^ 1]))
        assert f"at byte {start} does not match its checksum" in message, signature


@pytest.mark.parametrize(
    ("settings", "fault"),
    [({"fletcher32": True}, "does not match its checksum"), ({"compression": "gzip"}, "does not inflate")],
)
def test_checksums_of_chunks(settings, fault):
    content = table_model(*stored((5, 7), **settings))
    with h5py.File(io.BytesIO(content)) as file:
        start = file[TABLE].id.get_chunk_info(0).byte_offset
    assert f"the chunk at byte {start} {fault}" in refusal(
        changed(content, start + 20, [content[start + 20] ^ 4])
    )


def chunk_tree():
    """A file, and where the root of its B-tree of chunks has the addresses of its first two children."""
    content = table_model(*stored((20, 10), chunks=(1, 1)), libver="earliest")
    root = content.index(b"TREE\x01\x01")
    return content, root, root + 56, root + 96


def test_a_cycle_in_a_b_tree():
    content, root, first, _ = chunk_tree()
    assert f"B-tree node at byte {root} is reached twice" in refusal(changed(content, first, address(root)))


def test_a_shared_subtree():
    content, _, first, second = chunk_tree()
    assert "is reached twice" in refusal(changed(content, first, content[second : second + 8]))


def test_a_header_that_continues_in_itself():
    content = h5_bytes()
    assert content[112:114] == b"\x10\x00"  # The root's first message is a continuation.
    assert "at byte 112 overlaps what is at byte 96" in refusal(changed(content, 120, address(112)))


def test_false_sizes():
    content = table_model(*stored((5, 7)), libver="earliest")
    sizes = content.index(address(5) + address(7))
    assert "beyond its limit" in refusal(changed(content, sizes, address(6)))
    larger = address(1 << 20) * 4
    assert "has 140 bytes for numbers that take" in refusal(changed(content, sizes, larger))
    heap = content.index(b"GCOL")
    assert f"global heap at byte {heap} needs" in refusal(changed(content, heap + 8, address(1 << 40)))
    unwritten = table_model(*partly_written((1 << 20, 1 << 20), np.s_[0, :2], chunks=(1, 2)))
    assert "declares more numbers than it holds" in refusal(unwritten)


def test_many_links_to_one_data_set():
    def make(group, name):
        group[name] = numbers((100, 100))
        group.attrs["weight_names"] = [name] * 1000

    assert "more than the file" in refusal(table_model((100, 100), make))


def test_numbers_of_an_unusual_format():
    def make(group, name):
        narrow = h5py.h5t.STD_I32LE.copy()
        narrow.set_precision(20)
        h5py.h5d.create(group.id, name.encode(), narrow, h5py.h5s.create_simple((3, 4)))

    assert "an unusual format" in refusal(table_model((3, 4), make))


def test_a_transfer_in_text_mode():
    assert "text mode" in refusal(h5_bytes().replace(b"\r\n", b"\n"))
