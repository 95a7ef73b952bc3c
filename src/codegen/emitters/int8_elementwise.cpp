// Tables, sums and softmaxes of bytes, and the ways between integers and floats.

#include "codegen/emitters/int8_products.h"
#include "codegen/loops.h"
#include "ops/quantize/quantization.h"
#include "steps/byte_steps.h"

namespace tercel {
namespace {

/// The rows are the slices of the first axis that has several, unless that is the last.
CRows elementwise_rows(LayerBuilder& layer) {
  const Shape shape = layer.output_shape();
  const auto axis = std::ranges::find_if(shape, [](int64_t size) { return size > 1; });
  const int64_t height = shape.end() - axis > 1 ? *axis : 1;
  CRows rows{
      .output = layer.output(), .height = height, .line = element_count(shape) / height, .may_trail = true};
  for (size_t i = 0; i < layer.node().input_count(); ++i) {
    rows.inputs.push_back({layer.input(i), height, rows.line});
    layer.allow_in_place(i);
  }
  return rows;
}

void emit_byte_table(LayerBuilder& layer, const TableSpec& spec) {
  const CRows rows = elementwise_rows(layer);
  std::vector<CArgument> arguments{layer.input(0), layer.output(), rows.line};
  const bool flips = spec.table == kernels::kSignFlip;
  if (!flips) {
    const std::vector<uint8_t> table(spec.table.begin(), spec.table.end());
    arguments.insert(arguments.begin(), layer.constant("table", vector_tensor(table)).read_in_flash());
  }
  layer.call_by_rows(flips ? "int8_flip" : "int8_table", std::move(arguments), rows);
}

void emit_fixed_binary(LayerBuilder& layer, const FixedBinarySpec& spec) {
  constexpr std::array kKinds{
      "TERCEL_ADD",   "TERCEL_SUBTRACT", "TERCEL_MULTIPLY", "TERCEL_SQUARED_DIFFERENCE",
      "TERCEL_PRELU", "TERCEL_MAXIMUM",  "TERCEL_MINIMUM"};
  const std::string line = spec.kind <= FixedBinarySpec::Kind::Subtract ? "add_bytes" : "combine_bytes";
  std::vector<CField> fields{{"line", CName{"tercel_" + line, line}},
                             {"kind", CName{kKinds.at(static_cast<size_t>(spec.kind))}}};
  const auto add_multiplier = [&](const std::string& prefix, const Multiplier& multiplier) {
    fields.insert(fields.end(), {{prefix + "multiplier", int64_t{multiplier.value}},
                                 {prefix + "shift", int64_t{multiplier.shift}}});
  };
  for (const auto& [prefix, operand] :
       {std::pair<std::string, FixedBinarySpec::Operand>("a_", spec.a), {"b_", spec.b}}) {
    fields.emplace_back(prefix + "zero_point", int64_t{operand.zero_point});
    add_multiplier(prefix, operand.multiplier);
  }
  add_multiplier("", spec.multiplier);
  add_byte_range(fields, spec.range);
  const CStruct settings{"tercel_binary", fields};

  const Shape a = layer.node().sizes(0);
  const Shape b = layer.node().sizes(1);
  const Shape y = layer.output_shape();
  if (element_count(a) == element_count(y) && element_count(b) == element_count(y)) {
    const CRows rows = elementwise_rows(layer);
    return layer.call_by_rows("int8_binary",
                              {settings, layer.input(0), layer.input(1), layer.output(), rows.line}, rows);
  }
  layer.allow_in_place(0);
  layer.allow_in_place(1);
  layer.call("int8_broadcast", {settings, loops_argument(layer, broadcast_axes(a, b, y)), layer.input(0),
                                layer.input(1), layer.output()});
}

void emit_fixed_softmax(LayerBuilder& layer, const FixedSoftmaxSpec& spec) {
  layer.allow_in_place(0);
  layer.call("int8_softmax",
             {layer.constant("exps", vector_tensor(spec.exps)).read_in_flash(), std::ssize(spec.exps),
              layer.input(0), layer.output(), spec.outer, spec.length, spec.inner});
}

void emit_fixed_quantize(LayerBuilder& layer, const FixedQuantizeSpec& spec) {
  const auto [low, high] = integer_range(spec.result);
  layer.call("quantize", {layer.input(0), layer.output(), element_count(layer.output_shape()), spec.scale,
                          int64_t{spec.zero_point}, int64_t{low}, int64_t{high}, bytes_for(spec.result, 1)});
}

[[noreturn]] void refuse_quantization(LayerBuilder& /*layer*/) {
  unsupported(
      "C converts only between float32 and integers of 8 or 16 bits, with one constant scale for a tensor");
}

void emit_dequantize(LayerBuilder& layer) {
  const std::optional<Quantization> how = quantization_of(layer.node());
  if (!how || how->axis || !how->is_constant() || layer.output_type() != DataType::Float32 ||
      !is_integer(how->type) || (bit_width(how->type) != 8 && bit_width(how->type) != 16)) {
    refuse_quantization(layer);
  }
  layer.call("dequantize",
             {layer.input(0), layer.output(), element_count(layer.output_shape()), how->scales[0],
              int64_t{how->zero_points[0]}, int64_t{integer_range(how->type)[0]}, bytes_for(how->type, 1)});
}

}  // namespace

void add_int8_elementwise_emitters(EmitterTable& table) {
  table.add(emit_byte_table);
  table.add(emit_fixed_binary);
  table.add(emit_fixed_softmax);
  table.add(emit_fixed_quantize);
  table.add({"DequantizeLinear"}, emit_dequantize);
  table.add({"QuantizeLinear"}, refuse_quantization);
}

}  // namespace tercel
