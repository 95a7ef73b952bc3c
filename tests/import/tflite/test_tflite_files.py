"""Names, metadata, and files that are damaged or that Tercel cannot convert."""

import io
import pickle
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tercel
from support.oracle import random
from support.tflite_files import Builder, LiteRT, check, ints, options


def dense_model():
    model = Builder()
    x = model.input(random([2, 3], np.int8), (0.1, 1), open_axes=[0])
    weights, bias = (
        model.constant(random([2, 3], np.int8), ([0.1, 0.2], 0, 0)),
        model.constant(ints([5, -5]), ([0.01, 0.02], 0)),
    )
    y = model.op("FULLY_CONNECTED", [x, weights, bias], options("FullyConnected"))
    return model.gives(model.op("DEQUANTIZE", [y], out=model.tensor()))


def assert_runs_as_litert(content, model):
    (y,) = tercel.Session(content).run(None, model.feeds)
    np.testing.assert_array_equal(y, LiteRT(model.to_bytes())(*model.feeds.values())[0])


def tensor_map(name, tensor):
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = name, tensor.index
    return entry


def test_a_signature_names_the_tensors_and_keeps_their_order():
    model, signature = Builder(), schema.SignatureDefT()
    a, b = model.input(random([2, 3]), open_axes=[0, 1]), model.input(random([3]))
    difference, total = model.op("SUB", [a, b], options("Sub")), model.op("ADD", [a, b], options("Add"))
    signature.inputs = [tensor_map("offset", b), tensor_map("x", a)]
    signature.outputs = [
        tensor_map("again", a),
        tensor_map("difference", difference),
        tensor_map("t2/Sub", total),
    ]
    model.model.signatureDefs = [signature]
    session = tercel.Session(model.gives(total, difference, a).to_bytes())
    assert [(x.name, x.shape) for x in session.get_inputs()] == [("x", ["batch", "x_dim1"]), ("offset", [3])]
    assert [y.name for y in session.get_outputs()] == ["t2/Sub", "difference", "again"]


def metadata_with_labels(name, kind):
    """Field by field, as LiteRT has no writer for it."""
    builder = flatbuffers.Builder()

    def table(offsets, byte=None):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        if byte:
            builder.PrependUint8Slot(*byte, 0)
        return builder.EndObject()

    def list_of(item):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    numbers = {i: builder.CreateNumpyVector(np.float32(each)) for i, each in enumerate([[1, 2, 3], [0.5]])}
    builder.StartObject(2)
    builder.PrependUint32Slot(0, 22050, 0)
    builder.PrependUint32Slot(1, 2, 0)
    sound = table({1: builder.EndObject()}, (0, 4))
    first = table({3: sound, 4: list_of(table({1: table(numbers)}, (0, 1)))})
    last = table({6: list_of(table({0: builder.CreateString(name)}, (2, kind)))})
    builder.Finish(table({3: list_of(table({2: list_of(first), 3: list_of(last)}))}), b"M001")
    return bytes(builder.Output())


def with_metadata(model, labels, kind=2):
    entry = schema.MetadataT()
    entry.name, entry.buffer = "TFLITE_METADATA", model.buffer(metadata_with_labels("labels.txt", kind))
    model.model.metadata = [entry]
    file = io.BytesIO(model.to_bytes())
    if labels is not None:
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("other.txt", "x")
            archive.writestr("labels.txt", labels)
    return file.getvalue()


@pytest.mark.parametrize("text", ["cat, tabby\n猫", "cat, tabby\n猫\n\n", "\ufeffcat, tabby\r\n猫\r\n", None])
@pytest.mark.parametrize("kind", [2, 3])
def test_labels_and_normalisation(text, kind):
    content = with_metadata(model := dense_model(), text, kind)
    summary = tercel.inspect(content)
    assert summary["labels"] == (["cat, tabby", "猫"] if text else [])
    assert (summary["inputs"][0]["expected_mean"], summary["inputs"][0]["expected_std"]) == ([1, 2, 3], [0.5])
    assert summary["preprocessing"] == {"channels": "2", "sample_rate": "22050"}
    assert_runs_as_litert(content, model)


def test_weights_after_the_flatbuffer_unaligned_bytes_and_a_pickle():
    model, appended = dense_model(), 4096
    whole = model.to_bytes()
    other = schema.ModelT.InitFromPackedBuf(whole, 0)
    weights = other.buffers[1].data.tobytes()
    other.buffers[1].data, other.buffers[1].offset, other.buffers[1].size = None, appended, len(weights)
    content = Builder(other).to_bytes().ljust(appended, b"\0") + weights
    assert_runs_as_litert(memoryview(b"x" + content)[1:], model)
    session = pickle.loads(pickle.dumps(tercel.Session(content)))
    np.testing.assert_array_equal(session.run(None, model.feeds)[0], LiteRT(whole)(*model.feeds.values())[0])
    with pytest.raises(tercel.Error, match=r"buffer 1, at byte \d+: it has 6 bytes at byte 4096"):
        tercel.Session(content[:-1])


def test_a_composite_is_its_decomposition(tmp_path):
    model, x = Builder(), random([3])
    inner = model.subgraph()
    inner.gives(inner.op("NEG", [inner.input(x)]))
    y = model.op("STABLEHLO_COMPOSITE", [model.input(x)])
    operator = model.graph.operators[0]
    operator.builtinOptions2Type, operator.builtinOptions2 = (
        schema.BuiltinOptions2.StableHLOCompositeOptions,
        schema.StableHLOCompositeOptionsT(),
    )
    operator.builtinOptions2.decompositionSubgraphIndex = inner.index
    check(model, [y], tmp_path, expected=[-x])


def test_all_that_is_refused_is_named_at_once():
    model = Builder()
    x = model.input(random([1, 4]))
    hashed = model.op("LSH_PROJECTION", [model.op("LSH_PROJECTION", [x])])
    outputs = [model.op(name, [hashed]) for name in ("edgetpu-custom-op", "FlexErf", "SignalWindow")]
    outputs.append(
        model.op("FULLY_CONNECTED", [x, random([4, 4]), None], options("FullyConnected", weightsFormat=1))
    )
    with pytest.raises(tercel.Error) as caught:
        tercel.Session(model.gives(*outputs).to_bytes())
    for part in (
        "5 parts",
        "'LSH_PROJECTION' (2 uses)",
        "accelerator",
        "SELECT_TF_OPS",
        "'SignalWindow'",
        "operator 5 (FULLY_CONNECTED",
    ):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda m: setattr(m.graph.operators[1], "inputs", [99]),
            r"subgraph 0, operator 1, at byte \d+: its inputs name tensor 99",
        ),
        (lambda m: setattr(m.graph.tensors[1], "buffer", 7), r"tensor 1, at byte \d+: it names buffer 7"),
        (
            lambda m: setattr(m.graph.tensors[1], "shape", [2, 4]),
            "operator 0 .*tensor 1 .*takes 8 bytes, but its buffer has 6",
        ),
        (
            lambda m: setattr(m.graph.tensors[1].quantization, "quantizedDimension", 1),
            "2 scales along axis 1",
        ),
        (lambda m: setattr(m.graph.tensors[0].quantization, "zeroPoint", [300]), "zero point 300"),
        (lambda m: m.graph.operators.reverse(), "no operator before computes it"),
        (
            lambda m: setattr(m.graph.tensors[0], "type", schema.TensorType.STRING),
            "input 't0': tensors of strings",
        ),
    ],
)
def test_a_fault_is_named_with_its_place(spoil, message):
    spoil(model := dense_model())
    with pytest.raises(tercel.Error, match=message):
        tercel.Session(model.to_bytes())


def test_any_cut_or_changed_byte_gives_an_answer_or_an_error():
    content = with_metadata(model := dense_model(), "a\nb")
    damaged = [content[:size] for size in range(8, len(content), 3)]
    damaged += [
        content[:i] + bytes([content[i] ^ bits]) + content[i + 1 :]
        for i in range(len(content))
        for bits in (1, 0x84)
    ]
    messages = []
    for each in damaged:
        try:
            tercel.Session(each, 1, memory_budget=1 << 26).run(None, model.feeds)
        except tercel.Error as error:
            messages.append(f"{type(error).__name__}: {error}")
    assert [message for message in messages if message.startswith("Internal")] == []
    assert sum("cut short or damaged" in message for message in messages) > len(content) / 2


def test_subgraphs_that_multiply_or_call_themselves():
    model = Builder()
    graphs = [model, *(model.subgraph() for _ in range(14))]
    for graph, inner in zip(graphs, [*graphs[1:], None], strict=True):
        x = graph.input(random([1]))
        for _ in range(3 if inner else 0):
            settings = options("If", thenSubgraphIndex=inner.index, elseSubgraphIndex=inner.index)
            x = graph.op("IF", [np.array(True), x], settings, graph.like(x))
        graph.gives(x)
    with pytest.raises(tercel.LimitExceededError, match="called so often"):
        tercel.Session(model.to_bytes())
    model.graph.operators[0].builtinOptions.thenSubgraphIndex = 0
    with pytest.raises(tercel.Error, match="without end"):
        tercel.Session(model.to_bytes())


def test_a_buffer_that_many_tensors_share():
    model = Builder()
    x, buffer = model.input(random([1])), model.buffer(bytes(1 << 20))
    for _ in range(400):
        x = model.op("ADD", [x, model.tensor(shape=[1 << 18], buffer=buffer)], options("Add"))
    with pytest.raises(tercel.LimitExceededError, match="constants come to more"):
        tercel.Session(model.gives(x).to_bytes())


def test_a_table_that_a_list_repeats():
    class Shared(schema.TensorT):
        def Pack(self, builder):
            self.place = getattr(self, "place", None) or super().Pack(builder)
            return self.place

    model, tensor = dense_model(), Shared()
    tensor.name = "x" * 50_000
    model.graph.tensors += [tensor] * 2000
    with pytest.raises(tercel.Error, match="shares its parts so often"):
        tercel.Session(model.to_bytes())
