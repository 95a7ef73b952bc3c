// The Fourier transform. ONNX has no complex arithmetic, so a result travels as its two parts.
#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

void convert_rfft2d(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const Ints lengths = call.constant_ints(1, "lengths");
  const int64_t rank = call.input(0).rank();
  require(lengths.size() == 2 && rank >= 2, "it takes two lengths, and an input of two axes or more");
  const auto transformed = [&](const GraphValue& signal, int64_t axis, bool is_one_sided) {
    return graph.node("DFT",
                      {signal, graph.constant("length", scalar_tensor(lengths[axis - (rank - 2)])),
                       graph.constant("axis", scalar_tensor(axis))},
                      {int_attribute("onesided", is_one_sided)});
  };
  GraphValue spectrum = transformed(graph.unsqueeze(call.real(0), {-1}), rank - 1, true);
  // A transform in one dimension is written with a height of 1.
  if (lengths[0] != 1 || !spectrum.dim(rank - 2).is(1)) spectrum = transformed(spectrum, rank - 2, false);
  const auto part = [&](int64_t index) {
    return graph.node("Gather", {spectrum, graph.constant("part", scalar_tensor(index))},
                      {int_attribute("axis", rank)});
  };
  call.set_value({.stored = part(0), .imaginary = part(1)});
}

const TfliteValue& complex_input(const TfliteCall& call) {
  if (call.input(0).imaginary.name.empty()) unsupported("its input must come from RFFT2D");
  return call.input(0);
}

void convert_complex_abs(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const TfliteValue& z = complex_input(call);
  const auto squared = [&](const GraphValue& x) { return graph.node("Mul", {x, x}); };
  call.set_real(graph.node("Sqrt", {graph.combine("Add", {squared(z.stored), squared(z.imaginary)})}));
}

}  // namespace

void add_tflite_spectrum(TfliteTable& table) {
  table.builtin["RFFT2D"] = {convert_rfft2d};
  table.builtin["COMPLEX_ABS"] = {convert_complex_abs};
  table.builtin["REAL"] = {[](TfliteCall& call) { call.set_real(complex_input(call).stored); }};
  table.builtin["IMAG"] = {[](TfliteCall& call) { call.set_real(complex_input(call).imaginary); }};
}

}  // namespace tercel
