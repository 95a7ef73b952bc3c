#include "codegen/loops.h"

#include <algorithm>

#include "ops/common/broadcast.h"

namespace tercel {

void require_float32_inputs(const NodeContext& node, std::initializer_list<size_t> inputs) {
  for (const size_t i : inputs) {
    if (node.has_input(i) && node.type(i) != DataType::Float32) {
      unsupported("input {} is {}, but this operator compiles to C only for float", i, node.type(i));
    }
  }
}

std::vector<LoopAxis> broadcast_axes(IntSpan a, IntSpan b, IntSpan shape) {
  const SmallInts a_steps = broadcast_strides(a, shape);
  const SmallInts b_steps = broadcast_strides(b, shape);
  const SmallInts y_steps = strides_of(shape);
  std::vector<LoopAxis> axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    LoopAxis axis{shape[i], a_steps[i], b_steps[i], y_steps[i]};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().a_step == axis.a_step * axis.size &&
        axes.back().b_step == axis.b_step * axis.size) {
      axis.size *= axes.back().size;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  return axes;
}

CStruct loops_argument(LayerBuilder& layer, std::vector<LoopAxis> axes, CPointer a, CPointer b) {
  // Finding the start of a line costs as much as several elements, so a short one gives way to the longest.
  constexpr int64_t kShortLine = 16;
  if (axes.empty()) axes.emplace_back();
  std::reverse(axes.begin(), axes.end());
  if (axes.front().size < kShortLine) {
    const auto shorter = [](const LoopAxis& u, const LoopAxis& v) { return u.size < v.size; };
    std::iter_swap(axes.begin(), std::max_element(axes.begin(), axes.end(), shorter));
  }
  int64_t lines = 1;
  std::vector<int64_t> table;
  for (const LoopAxis& axis : std::span(axes).subspan(1)) {
    lines *= axis.size;
    table.insert(table.end(), {axis.size, axis.a_step, axis.b_step, axis.y_step});
  }
  const LoopAxis& line = axes.front();
  return {"tercel_loops",
          {{"lines", lines},
           {"count", line.size},
           {"a_step", line.a_step},
           {"b_step", line.b_step},
           {"y_step", line.y_step},
           {"axes", table.empty() ? CPointer() : int32_table(layer, "axes", table)},
           {"a_is_constant", c_flag(a.is_constant())},
           {"b_is_constant", c_flag(b.is_constant())}}};
}

void call_in_loops(LayerBuilder& layer, std::string kernel, std::vector<LoopAxis> axes, CPointer a,
                   CPointer b, CPointer y, const std::vector<CArgument>& rest) {
  std::vector<CArgument> arguments{loops_argument(layer, std::move(axes), a, b), a.read_in_flash(),
                                   b.read_in_flash(), y};
  arguments.insert(arguments.end(), rest.begin(), rest.end());
  layer.call(std::move(kernel), std::move(arguments));
}

int64_t c_size_of(DataType type) { return static_cast<int64_t>(element_size(type)); }

CName c_type_name(DataType type) {
  switch (type) {
    case DataType::Float32: return {"TERCEL_FLOAT32"};
    case DataType::Bool: return {"TERCEL_BOOL"};
    case DataType::Int8: return {"TERCEL_INT8"};
    case DataType::UInt8: return {"TERCEL_UINT8"};
    case DataType::Int16: return {"TERCEL_INT16"};
    case DataType::UInt16: return {"TERCEL_UINT16"};
    case DataType::Int32: return {"TERCEL_INT32"};
    case DataType::UInt32: return {"TERCEL_UINT32"};
    case DataType::Int64: return {"TERCEL_INT64"};
    default: unsupported("this operator does not compile to C for {}", type);
  }
}

void emit_strided_copy(LayerBuilder& layer, const CopyLayout& layout, CPointer x, CPointer y) {
  std::vector<LoopAxis> axes;
  for (const CopyAxis& axis : layout.axes()) {
    if (axis.size == 0) return;
    axes.push_back({axis.size, axis.source_stride, 0, axis.target_stride});
  }
  x = x + layout.source_offset();
  y = y + layout.target_offset();
  if (y.type == DataType::Float32) {
    layer.call("strided_copy", {loops_argument(layer, axes, x), x.read_in_flash(), y});
  } else {
    layer.call("strided_bytes", {loops_argument(layer, axes, x), x.read_in_flash(), y, c_size_of(y.type)});
  }
}

void require_short_table(int64_t entries) {
  constexpr int64_t kLongestTable = int64_t{1} << 22;
  if (entries <= kLongestTable) return;
  unsupported("an axis needs a table of {} positions, but a compiled layer may have {}; use smaller inputs",
              entries, kLongestTable);
}

CPointer int32_table(LayerBuilder& layer, std::string role, const std::vector<int64_t>& values) {
  return layer.constant(std::move(role), vector_tensor(values).cast(DataType::Int32));
}

void emit_take(LayerBuilder& layer, const AxisSplit& split, const std::vector<int64_t>& positions, CPointer x,
               CPointer y) {
  emit_indexed(layer, split, int32_table(layer, "positions", positions), std::ssize(positions), x, y);
}

void emit_indexed(LayerBuilder& layer, const AxisSplit& split, CPointer indices, int64_t count, CPointer x,
                  CPointer y) {
  layer.call("gather", {x.read_in_flash(), indices.read_in_flash(), y, split.outer, split.length,
                        split.inner * c_size_of(x.type), count, c_size_of(indices.type),
                        c_flag(x.is_constant()), c_flag(indices.is_constant())});
}

void emit_axis_passes(LayerBuilder& layer, Shape shape, IntSpan target, IntSpan axes, AxisPass pass) {
  if (axes.empty()) return layer.view();
  CPointer x = layer.input(0);
  for (const int64_t axis : axes) {
    const AxisSplit split = split_at_axis(shape, axis);
    shape[axis] = target[axis];
    const CPointer y = axis == axes.back() ? layer.output() : layer.scratch(element_count(shape), x.type);
    pass(axis, split, x, y);
    x = y;
  }
}

}  // namespace tercel
