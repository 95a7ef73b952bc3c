"""Each form of HDF5 gives the numbers that h5py reads from it."""

import io
import json

import h5py
import numpy as np
import pytest

import tercel
from support.hdf5_files import LARGE_FORMS, LIBVERS, SMALL_FORMS, TABLE, numbers, stored, table_model
from support.keras_files import archive_members, layer, sequential, zip_bytes


def check(content, label=""):
    with h5py.File(io.BytesIO(content)) as file:
        expected = file[TABLE][()].astype(np.float64)
    (result,) = tercel.Session(content, threads=1).run(None, {"rows": np.arange(len(expected))})
    np.testing.assert_array_equal(result, expected, err_msg=label, strict=True)


@pytest.mark.parametrize("track_order", [False, True], ids=["", "track_order"])
@pytest.mark.parametrize("libver", LIBVERS)
def test_layouts_and_groups(libver, track_order):
    for name, form in SMALL_FORMS.items():
        check(table_model(*form, libver=libver, track_order=track_order), name)


@pytest.mark.parametrize(("libver", "form"), LARGE_FORMS.values(), ids=LARGE_FORMS)
def test_structures_of_several_levels(libver, form):
    check(table_model(*form, libver=libver))


@pytest.mark.parametrize("order", "<>")
def test_types(order):
    for dtype in ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]:
        values = numbers((5, 7)) if dtype[0] in "fi" else np.abs(numbers((5, 7))) // 9
        data = values.astype(order + dtype)
        check(table_model((5, 7), lambda group, name, data=data: group.update({name: data})), dtype)


@pytest.mark.parametrize("libver", ["earliest", "v108", "latest"])
@pytest.mark.parametrize("size", [512, 4096])
def test_a_user_block(libver, size):
    form = SMALL_FORMS["fixed array, packed"]
    check(table_model(*form, libver=libver, userblock_size=size))
    check(b"#" * size + table_model(*form, libver=libver))


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("widths", [(4, 4), (4, 8), (8, 4), (2, 4)], ids=str)
def test_narrow_addresses_and_lengths(libver, widths):
    for name in ["contiguous", "fixed array, packed", "dense links and attributes"]:
        check(table_model(*SMALL_FORMS[name], libver=libver, creation=lambda p: p.set_sizes(*widths)), name)


def test_a_superblock_of_version_1():
    """h5py cannot ask for it. It differs from version 0 by four bytes, which hold a B-tree's capacity."""
    content = table_model(*SMALL_FORMS["contiguous"], libver="earliest")
    # The root's object header moves to the end, to make room.
    header = content[96 : 112 + int.from_bytes(content[104:108], "little")]
    block = bytearray(content[:96])
    block[8] = 1
    block[40:48] = (len(content) + len(header)).to_bytes(8, "little")
    block[64:72] = len(content).to_bytes(8, "little")
    check(bytes(block[:24]) + bytes([32, 0, 0, 0]) + block[24:] + content[100:] + header)


@pytest.mark.parametrize("libver", LIBVERS)
@pytest.mark.parametrize("text", [str, np.bytes_], ids=["variable", "fixed"])
def test_a_large_description(libver, text):
    """Only dense storage has room for a fixed string of more than 64 KB."""
    size = 60_000 if (libver, text) == ("earliest", np.bytes_) else 300_000
    shape, make = stored((3, 4))

    def enlarge(group, name):
        make(group, name)
        attributes = group.file.attrs
        attributes["model_config"] = text(" " * size + attributes["model_config"])

    check(table_model(shape, enlarge, libver=libver))


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_chunks_of_a_kernel_with_four_axes(libver):
    kernel, x = numbers((3, 4, 5, 6)), numbers((1, 3, 4, 5))
    convolution = layer("Conv2D", "table", filters=6, kernel_size=[3, 4], use_bias=False)
    config = sequential([layer("InputLayer", "x", batch_shape=[None, 3, 4, 5]), convolution])
    for limits in [None, (4, 5, None, 9), (None, 4, 5, None)]:

        def make(group, name, limits=limits):
            group.create_dataset(name, data=kernel, chunks=(2, 1, 3, 4), maxshape=limits)
            group.file.attrs["model_config"] = json.dumps(config)

        (y,) = tercel.Session(table_model((1, 1), make, libver=libver)).run(None, {"x": x})
        np.testing.assert_allclose(y.ravel(), np.tensordot(x[0], kernel, 3), rtol=1e-4)


def test_other_attributes_and_links_may_be_of_any_kind():
    shape, make = stored((3, 4))

    def decorate(group, name):
        make(group, name)
        group.attrs.update(record=np.zeros(2, "i4,f8"), nothing=h5py.Empty("f"), reference=group.ref, né="é")
        group.update(soft=h5py.SoftLink("/lost"), external=h5py.ExternalLink("other.h5", "/"), cycle=group)

    for libver in ["earliest", "latest"]:
        check(table_model(shape, decorate, libver=libver))


def test_an_archive_whose_weights_lie_where_a_user_block_would_end():
    members = archive_members()
    padding = 2048 - zip_bytes(members).index(b"\x89HDF")
    content = zip_bytes(members | {"config.json": members["config.json"] + b" " * padding})
    assert content.index(b"\x89HDF") == 2048
    assert tercel.Session(content).get_outputs()[0].name == "dense"
