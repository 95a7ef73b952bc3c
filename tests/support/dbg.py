"""Writes the parts of an Ascend .dbg file from the description of its format."""

import struct

NAME, TYPE, ORIGINAL_NAMES, L1_SUBGRAPH, INPUTS, OUTPUTS, WORKSPACES, BUFFERS, MEMORY = range(9)
HEAD = struct.pack("<II", 0, 0x5A5A5A5A)


def sized(*parts):
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return struct.pack("<I", len(content)) + content


def field(tag, *parts):
    return struct.pack("<I", tag) + sized(*parts)


def records(tag, *items, count=None):
    return field(tag, struct.pack("<I", len(items) if count is None else count), *items)


def shape(sizes, tag=0):
    return field(tag, struct.pack(f"<{len(sizes)}q", *sizes))


def shapes(sizes):
    return shape(sizes) + shape(sizes, tag=1)


def input_record(*fields, type=1, format=2, address_type=5, address=0, offset=0, size=0):
    return struct.pack("<iIiQQQ", type, format, address_type, address, offset, size) + sized(*fields)


def output_record(*fields, type=1, format=2, address_type=5, original=(-1, 28, 0), place=(0, 0, 0)):
    """`original` is an index, a type and a format; `place` is an address, an offset and a size."""
    return struct.pack("<iIiiiIQQQ", type, format, address_type, *original, *place) + sized(*fields)


def workspace_record(kind, address, size, body=b""):
    return struct.pack("<iQQ", kind, address, size) + sized(body)


def buffer_record(kind, address, size, body=b""):
    return struct.pack("<BQQ", kind, address, size) + sized(body)


def memory_record(*sizes, body=b""):
    return struct.pack("<5Q", *sizes) + sized(body)


def operator(*fields, task=0, stream=0, logical_stream=0, task_type=0, blocks=1, multi_op=0):
    return struct.pack("<IIIiIB", task, stream, logical_stream, task_type, blocks, multi_op) + sized(*fields)


def dbg_file(*operators, name="net", count=None):
    return HEAD + field(0, name) + records(1, *operators, count=count)
