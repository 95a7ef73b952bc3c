"""HDF5 in each of the forms that h5py writes. `tests/formats/hdf5/` and the fuzzer's seeds share these."""

import io
import json

import h5py
import numpy as np

from support.keras_files import layer, sequential

LIBVERS = ["earliest", "v108", "v110", "v112", "v114", "latest"]
TABLE = "model_weights/table/embeddings"


class _Buffer(io.BytesIO):
    def truncate(self, size):
        """A file grows when it is truncated to more than its size, and HDF5 relies on that."""
        self.seek(0, io.SEEK_END)
        self.write(bytes(max(size - self.tell(), 0)))
        return super().truncate(size)


def table_model(shape, make, *, creation=None, **options):
    """A model that looks rows up in one data set, which `make(group, name)` creates.

    `creation` may change the file's creation properties. The options are those of `h5py.File`.
    """
    buffer = _Buffer()
    if creation:
        properties, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        creation(properties)
        access.set_fileobj_driver(h5py.h5fd.fileobj_driver, buffer)
        if options["libver"] == "latest":
            access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
        opened = h5py.File(h5py.h5f.create(b"memory", fcpl=properties, fapl=access))
    else:
        opened = h5py.File(buffer, "w", **options)
    layers = [
        layer("InputLayer", "rows", batch_shape=[None], dtype="int64"),
        layer("Embedding", "table", input_dim=shape[0], output_dim=shape[1], dtype="float64"),
    ]
    with opened as file:
        file.attrs.update(model_config=json.dumps(sequential(layers)), keras_version="3.1.0")
        weights = file.create_group("model_weights", track_order=options.get("track_order"))
        weights.attrs["layer_names"] = ["table"]
        group = weights.create_group("table", track_order=options.get("track_order"))
        group.attrs["weight_names"] = ["embeddings"]
        make(group, "embeddings")
    return buffer.getvalue()


def numbers(shape, dtype="f4"):
    return np.random.default_rng(0).normal(0, 40, shape).astype(dtype)


def stored(shape, dtype="f4", **settings):
    return shape, lambda group, name: group.create_dataset(name, data=numbers(shape, dtype), **settings)


def partly_written(shape, *places, dtype="f4", **settings):
    def make(group, name):
        data = group.create_dataset(name, shape, dtype, **settings)
        for place in places:
            data[place] = numbers(data[place].shape, dtype)

    return shape, make


def with_properties(shape, *changes, limits=None):
    """For what `create_dataset` has no argument for. Each change is a method's name and its arguments."""

    def make(group, name):
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        for method, *arguments in changes:
            getattr(properties, method)(*arguments)
        space = h5py.h5s.create_simple(shape, limits)
        data = h5py.h5d.create(group.id, name.encode(), h5py.h5t.IEEE_F32LE, space, dcpl=properties)
        data.write(h5py.h5s.ALL, h5py.h5s.ALL, numbers(shape))

    return shape, make


def _of_named_type(group, name):
    group["type"] = np.dtype(">f4")
    group.create_dataset(name, data=numbers((3, 4)), dtype=group["type"])


def _resized(group, name):
    data = group.create_dataset(name, data=numbers((9, 9)), chunks=(2, 2), maxshape=(None, 20), fillvalue=3)
    data.resize((3, 12))
    data.resize((7, 11))


def _with_a_skipped_filter(group, name):
    data = group.create_dataset(name, (4, 4), "f4", chunks=(2, 4), compression="gzip")
    data[:2] = 5
    data.id.write_direct_chunk((2, 0), numbers((2, 4)).tobytes(), filter_mask=1)


def crowded(count, name_length=8):
    """Among so many links and attributes, of which some are deleted again."""

    def make(group, name):
        data = group.create_dataset("first", data=numbers((3, 4)))
        for i in range(count):
            group[f"{i:0{name_length}}"] = data
            group.attrs[f"{i:0{name_length}}"] = "text" if i % 2 else np.arange(i % 7)
            if i == count // 2:
                group[name] = numbers((3, 4)) + 1
        for i in range(0, count, 5):
            del group[f"{i:0{name_length}}"], group.attrs[f"{i:0{name_length}}"]

    return (3, 4), make


PACKED = {"compression": "gzip", "shuffle": True, "fletcher32": True}
EARLY = ("set_alloc_time", h5py.h5d.ALLOC_TIME_EARLY)

# The names are those of the chunk indices from v110 on. Before that, each is a version 1 B-tree.
SMALL_FORMS = {
    "contiguous": stored((5, 7)),
    "with times": stored((5, 7), track_times=True, track_order=True),
    "compact": with_properties((5, 7), ("set_layout", h5py.h5d.COMPACT)),
    "unallocated": partly_written((5, 7)),
    "unallocated with a fill value": partly_written((5, 7), dtype=">f8", fillvalue=2.5),
    "no chunks written": partly_written((5, 7), chunks=(2, 2), fillvalue=-1),
    "single chunk": stored((5, 7), chunks=(5, 7)),
    "single chunk, packed": stored((5, 7), chunks=(5, 7), **PACKED),
    "implicit": with_properties((5, 7), ("set_chunk", (2, 3)), EARLY),
    "implicit with room to grow": with_properties((5, 7), ("set_chunk", (2, 3)), EARLY, limits=(8, 13)),
    "fixed array": stored((5, 7), chunks=(2, 3)),
    "fixed array, packed": stored((5, 7), ">f8", chunks=(2, 3), maxshape=(8, 13), **PACKED),
    "extensible array": stored((5, 7), chunks=(2, 3), maxshape=(None, 13)),
    "extensible array, packed": stored((5, 7), chunks=(2, 3), maxshape=(8, None), **PACKED),
    "B-tree": stored((5, 7), chunks=(2, 3), maxshape=(None, None)),
    "B-tree, packed": stored((5, 7), chunks=(8, 3), maxshape=(None, None), **PACKED),
    "resized": ((7, 11), _resized),
    "shuffled": stored((5, 7), "f2", shuffle=True),
    "a checksum of an odd length": stored((5, 7), "i1", fletcher32=True),
    "the checksum first": with_properties(
        (5, 7), ("set_chunk", (2, 3)), ("set_fletcher32",), ("set_deflate", 1), ("set_shuffle",)
    ),
    "a skipped filter": ((4, 4), _with_a_skipped_filter),
    "a named type": ((3, 4), _of_named_type),
    "dense links and attributes": crowded(12),
}

# Each with the libver that writes it.
LARGE_FORMS = {
    "deep B-tree of version 1": ("earliest", stored((90, 50), chunks=(1, 1))),
    "many symbol table nodes": ("earliest", crowded(300)),
    "a checksum of megabytes": ("earliest", stored((700, 800), chunks=(700, 800), fletcher32=True)),
    "fixed array in pages": (
        "latest",
        partly_written((70, 50), np.s_[:3], np.s_[68:], chunks=(1, 1), fillvalue=7),
    ),
    "extensible array with secondary blocks": (
        "latest",
        stored((40, 30), chunks=(1, 1), maxshape=(41, None)),
    ),
    "extensible array in pages": (
        "latest",
        partly_written((1400, 100), (0, 3), (1325, 9), (1399, 99), chunks=(1, 1), maxshape=(None, 100)),
    ),
    "deep B-tree of version 2": ("latest", stored((90, 70), chunks=(1, 1), maxshape=(None, None))),
    "heaps with indirect blocks": ("latest", crowded(800, name_length=900)),
    "huge links and attributes": ("latest", crowded(12, name_length=5000)),
}
