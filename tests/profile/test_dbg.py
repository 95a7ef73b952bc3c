import json
import re
import struct

import pytest

import tercel
from support import dbg
from support.command import error_of, tercel_json
from support.dbg import dbg_file, field, input_record, operator, output_record, records, shape, shapes, sized
from support.paths import SAMPLES_DIR

# Each number differs from the others, so that two fields cannot change places unseen.
FULL = operator(
    field(dbg.NAME, "fused"),
    field(dbg.TYPE, "Conv2D"),
    field(dbg.ORIGINAL_NAMES, sized("conv"), sized("r" * 200)),
    field(dbg.L1_SUBGRAPH, "7"),
    records(
        dbg.INPUTS,
        input_record(shapes([]), type=3, format=0, address_type=4, address=2**64 - 1, offset=11, size=12),
        input_record(shapes([-1, 2**40]), type=27, format=0x0400001D),
    ),
    records(
        dbg.OUTPUTS,
        output_record(
            shape([5, 0]),
            shape([-2], tag=1),
            field(2, "relu"),
            format=0x103,
            address_type=3,
            original=(6, 9, 0x05000204),
            place=(13, 14, 15),
        ),
    ),
    records(dbg.WORKSPACES, dbg.workspace_record(0, 16, 17)),
    records(dbg.BUFFERS, dbg.buffer_record(0, 18, 19), dbg.buffer_record(200, 20, 21)),
    records(dbg.MEMORY, dbg.memory_record(22, 23, 24, 25, 94)),
    task=26,
    stream=27,
    logical_stream=28,
    task_type=5,
    blocks=29,
    multi_op=1,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.dbg"


def report_of(path, content):
    path.write_bytes(content)
    return tercel_json("report", path)


def first_operator(path, *fields, **head):
    return report_of(path, dbg_file(operator(*fields, **head)))["dbg"][0]["operators"][0]


def pick(record, keys):
    return [record[key] for key in keys.split()]


def test_every_field(path):
    report = report_of(path, dbg_file(FULL))
    (file,) = report["dbg"]
    (op,) = file["operators"]
    assert report["warnings"] == []
    assert pick(file, "version model_name declared_operators") == [0, "net", 1]
    assert pick(op, "name type original_names l1_subgraph") == ["fused", "Conv2D", ["conv", "r" * 200], "7"]
    assert pick(op, "task_id stream_id logical_stream_id") == [26, 27, 28]
    assert pick(op, "task_type blocks multi_op") == ["DSA", 29, True]
    scalar, packed = op["inputs"]
    assert pick(scalar, "type format sub_format c0 shape") == ["INT32", "NCHW", 0, None, []]
    assert pick(scalar, "address_type address offset bytes") == ["WEIGHT", 2**64 - 1, 11, 12]
    assert pick(packed, "type format sub_format c0 shape") == ["BF16", "FRACTAL_NZ", 0, 8, [-1, 2**40]]
    (output,) = op["outputs"]
    assert pick(output, "type format sub_format c0 shape") == ["FLOAT16", "NC1HWC0", 1, None, [5, 0]]
    assert pick(output, "address_type address offset bytes") == ["MODEL_IO", 13, 14, 15]
    assert pick(output, "original_name original_index original_type original_shape") == [
        "relu",
        6,
        "INT64",
        [-2],
    ]
    assert pick(output, "original_format original_sub_format original_c0") == ["FRACTAL_Z", 2, 16]
    assert op["workspaces"] == [{"kind": "LOG", "address": 16, "bytes": 17}]
    assert [pick(buffer, "kind address bytes") for buffer in op["buffers"]] == [
        ["L1", 18, 19],
        ["200", 20, 21],
    ]
    assert op["memory"] == [{"input": 22, "output": 23, "weight": 24, "workspace": 25, "total": 94}]


def test_operators_are_static_tasks_without_times(path):
    report = report_of(path, dbg_file(FULL))
    assert pick(report, "tasks total_us states") == [1, None, {"static": 1, "dynamic": 0, "unknown": 0}]
    (op,) = report["operators"]
    assert pick(op, "name type core blocks") == ["fused", "Conv2D", "DSA", 29]
    assert pick(op, "input_shapes input_types") == [f";-1,{2**40}", "INT32;BF16"]
    assert pick(op, "input_formats output_formats") == ["NCHW;FRACTAL_NZ", "NC1HWC0:1"]


def test_graph_engines_own_example_whose_count_is_zero(path):
    concat = operator(
        field(dbg.NAME, "concatv2"),
        field(dbg.TYPE, "ConcatV2D"),
        field(dbg.ORIGINAL_NAMES, sized("concatv2")),
        records(dbg.INPUTS, *(input_record(shapes([1, size]), format=1) for size in (14652, 30))),
        records(dbg.OUTPUTS, output_record(shapes([1, 14682]), field(2, "concatv2"), format=1)),
        records(dbg.MEMORY, dbg.memory_record(29440, 29408, 0, 0, 58848)),
    )
    content = dbg_file(concat, name="concat_nano", count=0)
    assert len(content) == 489
    fields = {
        8: (0, 11),
        27: (1, 454),
        64: (0, 8),
        80: (1, 9),
        97: (2, 12),
        117: (4, 180),
        305: (5, 120),
        433: (8, 48),
    }
    assert {offset: struct.unpack_from("<II", content, offset) for offset in fields} == fields

    report = report_of(path, content)
    (op,) = report["operators"]
    assert pick(op, "name input_shapes input_formats") == ["concatv2", "1,14652;1,30", "NHWC;NHWC"]
    assert report["dbg"][0]["operators"][0]["memory"][0]["total"] == 58848
    (warning,) = report["warnings"]
    assert "byte 35: the count is 0, but the list holds 1 operator" in warning


def test_many_wrong_counts_make_one_warning(path):
    op = operator(records(dbg.INPUTS, input_record(shapes([2])), count=2**32 - 1))
    report = report_of(path, dbg_file(op, op, op))
    assert [len(op["inputs"]) for op in report["dbg"][0]["operators"]] == [1, 1, 1]
    (warning,) = report["warnings"]
    assert "2 other lists" in warning


def test_unknown_tags_and_bodies_are_skipped(path):
    def file_with(extra):
        op = operator(
            extra,
            records(dbg.INPUTS, input_record(extra, shapes([2]))),
            records(dbg.BUFFERS, *[dbg.buffer_record(0, 1, 2, extra)] * 2),
            records(dbg.MEMORY, *[dbg.memory_record(1, 2, 3, 4, 10, body=extra)] * 2),
            field(dbg.NAME, "last"),
        )
        return dbg.HEAD + extra + dbg_file(op)[8:] + extra

    assert report_of(path, file_with(field(99, b"\xff" * 5))) == report_of(path, file_with(b""))


def test_of_a_repeated_tag_the_first_text_counts_and_lists_add_up(path):
    inputs = records(dbg.INPUTS, input_record(shape([1]), shape([2])))
    op = first_operator(path, field(dbg.NAME, "a"), inputs, field(dbg.NAME, "b"), inputs)
    assert pick(op, "name type") == ["a", None]
    assert [pick(tensor, "shape original_shape") for tensor in op["inputs"]] == [[[1], None]] * 2


def test_names_of_values_and_numbers_for_the_unknown(path):
    types = {
        0: "FLOAT",
        5: "5",
        28: "UNDEFINED",
        42: "HIFLOAT4",
        44: "44",
        243: "FLOAT32_",
        -1: "UNDEFINED",
        -7: "-7",
    }
    formats = {
        47: "NCL",
        56: "56",
        221: "DHWCN_",
        222: "222",
        255: "MAX",
        2**32 - 1: "UNDEFINED",
        2**28: "268435456",
    }
    op = first_operator(
        path,
        records(dbg.INPUTS, *(input_record(type=type, address_type=6) for type in types)),
        records(dbg.OUTPUTS, *(output_record(format=format) for format in formats)),
        task_type=2**31 - 1,
    )
    assert [tensor["type"] for tensor in op["inputs"]] == [*types.values()]
    assert [tensor["format"] for tensor in op["outputs"]] == [*formats.values()]
    assert (op["task_type"], op["inputs"][0]["address_type"]) == ("2147483647", "6")


def test_a_model_without_operators(path):
    assert report_of(path, dbg_file(name=""))["tasks"] == 0


def test_a_wrong_magic_number(path):
    path.write_bytes(dbg_file(FULL).replace(b"ZZZZ", b"ZZZ["))
    assert re.search(r"net\.dbg: at byte 4: the magic number is 0x5B5A5A5A", error_of("report", path))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (struct.pack("<II", dbg.NAME, 2**32 - 1), "at byte 60: a field of 4294967295 bytes"),
        (field(dbg.ORIGINAL_NAMES, sized("conv")[:-1]), "at byte 64: an original name of 4 bytes"),
        (records(dbg.INPUTS, input_record(shapes([1]))[:-1]), "at byte 104: a tensor's body of 32 bytes"),
        (records(dbg.INPUTS, input_record(field(0, bytes(9)))), "at byte 124: a dimension of 8 bytes"),
        (records(dbg.OUTPUTS, bytes(40)), "at byte 68: an output's head"),
    ],
)
def test_a_part_may_not_run_into_the_next(path, body, message):
    path.write_bytes(dbg_file(operator(body), FULL))
    assert message in error_of("report", path)


def test_a_file_cut_at_every_length(path):
    content = dbg_file(FULL, operator(field(dbg.NAME, "second")))
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(tercel.Error, match=r"net\.dbg: at byte \d+: .*cut short"):
            tercel.report(path)


def test_the_sample_field_for_field():
    sample = SAMPLES_DIR / "ascend" / "all_tags.dbg"
    if not sample.exists():
        pytest.skip(f"{sample} is missing")
    expected = json.loads(sample.with_suffix(".dbg.expected.json").read_text())["independent_reader"]
    formats = {0: "NCHW", 2: "ND", 3: "NC1HWC0", 4: "FRACTAL_Z"}
    types = {0: "FLOAT", 1: "FLOAT16"}
    names = {"data_type": types, "original_data_type": types, "format": formats, "original_format": formats}
    names |= {
        "addr_type": {3: "MODEL_IO", 4: "WEIGHT", 5: "INTERMEDIATE"},
        "task_type": {0: "AI_CORE", 1: "AI_CPU", 5: "DSA"},
    }
    keys = {
        "declared_op_count": "declared_operators",
        "ops": "operators",
        "logic_stream_id": "logical_stream_id",
    }
    keys |= {
        "block_dim": "blocks",
        "is_multiop": "multi_op",
        "l1_sub_graph_no": "l1_subgraph",
        "mem_info": "memory",
    }
    keys |= {"data_type": "type", "original_data_type": "original_type", "addr_type": "address_type"}
    keys |= {"addr": "address", "data_addr": "address", "size": "bytes"}
    kinds = {"workspaces": {0: "LOG"}, "buffers": {0: "L1"}}

    def check(ours, theirs, within=None):
        theirs.pop("level2_tag_order", None)
        if within in kinds:
            assert ours.pop("kind") == kinds[within][theirs.pop("type")]
        for key, value in theirs.items():
            found = ours.pop(keys.get(key, key))
            if isinstance(value, list) and value and isinstance(value[0], dict):
                for pair in zip(found, value, strict=True):
                    check(*pair, within=key)
            else:
                assert found == (names[key][value] if key in names else value), key
        assert not any(ours.values())

    (file,) = tercel_json("report", sample)["dbg"]
    check(file, expected)
