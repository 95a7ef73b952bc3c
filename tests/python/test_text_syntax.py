"""The text syntax against onnx.parser and onnx.printer, over the models of ONNX's backend suite."""

import numpy as np
import onnx
import onnx.parser
import onnx.printer
import pytest
from google.protobuf.message import Message
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from support.suite import KINDS, all_cases
from tercel import _core


def normalise(message):
    """Removes, in place, the differences between two encodings of one model."""
    if isinstance(message, TensorProto):
        message.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(message), message.name))
    if isinstance(message, AttributeProto) and message.type == AttributeProto.FLOAT:
        message.ClearField("i")  # onnx.parser leaves it set for `alpha: float = 2`
    for field, value in message.ListFields():
        if isinstance(value, Message):
            normalise(value)
        elif field.message_type:
            for item in value:
                normalise(item)
        elif repr(value) in ("0", "0.0", "''", "b''") and field.name != "dim_value":
            message.ClearField(field.name)  # a default value means the same as none, except for a size
    return message


def same(left, right):
    return normalise(left).SerializeToString() == normalise(right).SerializeToString()


class Converter:
    def __init__(self, folder):
        self.binary = folder / "model.onnx"
        self.text = folder / "model.onnxtxt"

    def parse(self, text):
        self.text.write_bytes(text.encode())
        _core.convert(str(self.text), str(self.binary))
        return onnx.load(self.binary)

    def print(self, model):
        onnx.save(model, self.binary)
        _core.convert(str(self.binary), str(self.text))
        return self.text.read_bytes().decode()


@pytest.fixture
def ours(tmp_path):
    return Converter(tmp_path)


def models_of(suite):
    cases = [case for case in all_cases() if case.kind == suite]
    assert cases
    return ((case.name, case.model()) for case in cases)


@pytest.mark.parametrize("suite", KINDS)
def test_we_read_what_onnx_prints(suite, ours):
    different = []
    for name, model in models_of(suite):
        text = onnx.printer.to_text(model)
        if not same(ours.parse(text), onnx.parser.parse_model(text)):
            different.append(name)
    assert different == []


@pytest.mark.parametrize("suite", KINDS)
def test_onnx_and_we_read_what_we_print(suite, ours):
    different = []
    for name, model in models_of(suite):
        text = ours.print(model)
        if not (same(onnx.parser.parse_model(text), model) and same(ours.parse(text), model)):
            different.append(name)
    assert different == []


def model_holding(array):
    graph = helper.make_graph([], "g", [], [], [numpy_helper.from_array(array, "w")])
    return helper.make_model(graph)


@pytest.mark.parametrize("element", sorted(set(helper.get_all_tensor_dtypes()) - {TensorProto.STRING}))
def test_onnx_reads_our_tensors_bit_for_bit(element, ours):
    dtype = helper.tensor_dtype_to_np_dtype(element)
    random = np.random.default_rng(element)
    # Mostly zero bytes, to meet subnormals often. Bit 6 is cleared in wide floats to keep NaN payloads out.
    raw = random.integers(0, 256, 1001 * dtype.itemsize, np.uint8) * (
        random.random(1001 * dtype.itemsize) < 0.6
    )
    if dtype in (np.float32, np.float64, np.complex64, np.complex128):
        raw &= 0xBF
    if "float6" in dtype.name:
        raw &= 0x3F
    model = model_holding(raw > 127 if dtype == np.bool_ else raw.view(dtype))
    assert same(onnx.parser.parse_model(ours.print(model)), model)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_onnx_reads_our_extreme_floats(dtype, ours):
    limits = np.finfo(dtype)
    largest_subnormal = np.nextafter(limits.smallest_normal, dtype(0))
    edges = [
        0,
        limits.smallest_subnormal,
        largest_subnormal,
        limits.smallest_normal,
        limits.max,
        np.inf,
        np.nan,
    ]
    array = np.array(edges, dtype)
    model = model_holding(np.concatenate([array, -array]))
    assert same(onnx.parser.parse_model(ours.print(model)), model)


BY_HAND = r"""
<ir_version: 10, opset_import: ["" : 18, "my.lib" : 1], producer_name: "a \"b\" \n", producer_version: "1",
 domain: "org.example", model_version: 3, doc_string: "two
 lines", metadata_props: ["k": "v", "é": ""]>
"a graph" (float[N, ?, "a+b", 0] "x:0", bool c = {1}, map(int64, seq(float[])) m, sparse_tensor(float[2]) s)
    => (optional(string) y, untyped)
<string[2] words = {"#", "\\"}, complex64 z = {1, -2e-3}, float16[1] h = {15360}, int64[N] hidden> {
  [first] , a = my.lib.F:v2 <f: float = 2, fs = [1., 2, -Infinity], e: strings = [], t = seq(float)>
    ("x:0", , c,)
  y = If (c) <then_branch = yes => (a) {}, else_branch: graph = no () => (b) { b = Neg(a) }>  # a comment
  untyped = Constant <value = int4[3] packed = {241, 7}> ()
}
<domain: "my.lib", overload: "v2", opset_import: ["" : 18], doc_string: "d">
F <f, e, t, fs: floats = [1]> (float[N] p, q, "map") => (r, float[] u) <float w> {
  r, u = Op <alpha: float = @f, beta = @fs> (p)
}
"""


@pytest.mark.parametrize(("old", "new"), [("15360", "15361"), (", 0]", ", ?]"), ("float[] u", "float u")])
def test_the_comparison_sees_small_changes(old, new):
    assert not same(onnx.parser.parse_model(BY_HAND), onnx.parser.parse_model(BY_HAND.replace(old, new)))


def test_we_agree_with_onnx_on_a_model_written_by_hand(ours):
    expected = onnx.parser.parse_model(BY_HAND)
    assert same(ours.parse(BY_HAND), expected)
    assert same(onnx.parser.parse_model(ours.print(expected)), expected)
