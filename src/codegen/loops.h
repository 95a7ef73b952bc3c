// What the emitters of element-wise, reducing and shape operators share.
#pragma once

#include "base/function_ref.h"
#include "codegen/layer_builder.h"
#include "ops/common/strided_copy.h"

namespace tercel {

/// Refuses a node unless these inputs, where it has them, are float32.
void require_float32_inputs(const NodeContext& node, std::initializer_list<size_t> inputs = {0});

/// One loop over two inputs and an output, with steps in elements.
struct LoopAxis {
  int64_t size = 1;
  int64_t a_step = 0;
  int64_t b_step = 0;
  int64_t y_step = 0;
};

/// The loops that fill a dense output of `shape` from inputs that broadcast to it, outermost first. None has
/// size 1, and neighbours that step evenly are one.
std::vector<LoopAxis> broadcast_axes(IntSpan a, IntSpan b, IntSpan shape);

/// A `tercel_loops`, for work that can be done in any order. It says which of the inputs are constants.
CStruct loops_argument(LayerBuilder& layer, std::vector<LoopAxis> axes, CPointer a = {}, CPointer b = {});

/// Calls a kernel that takes loops, `a`, `b`, `y` and `rest`, and reads its constants in flash.
void call_in_loops(LayerBuilder& layer, std::string kernel, std::vector<LoopAxis> axes, CPointer a,
                   CPointer b, CPointer y, const std::vector<CArgument>& rest = {});

inline int64_t c_flag(bool value) { return value ? 1 : 0; }
int64_t c_size_of(DataType type);
/// The `tercel_type`. Refuses a type that has none.
CName c_type_name(DataType type);

void emit_strided_copy(LayerBuilder& layer, const CopyLayout& layout, CPointer x, CPointer y);

/// Refuses a table of `entries` for an axis before it is filled, since a few bytes of a model can ask for any
/// size.
void require_short_table(int64_t entries);

/// Positions and sizes, as the kernels take them.
CPointer int32_table(LayerBuilder& layer, std::string role, const std::vector<int64_t>& values);

/// Fills `y` with the slices of `x` at `positions` along the middle axis.
void emit_take(LayerBuilder& layer, const AxisSplit& split, const std::vector<int64_t>& positions, CPointer x,
               CPointer y);

/// The same for `count` indices of 32 or 64 bits, which need not be constant.
void emit_indexed(LayerBuilder& layer, const AxisSplit& split, CPointer indices, int64_t count, CPointer x,
                  CPointer y);

/// Changes the length of the middle axis of `split`, which is `axis` of the tensor.
using AxisPass = FunctionRef<void(int64_t axis, const AxisSplit& split, CPointer x, CPointer y)>;

/// Takes input 0 of `shape` to output 0 of `target`, with a pass for each of `axes` and scratch in between.
void emit_axis_passes(LayerBuilder& layer, Shape shape, IntSpan target, IntSpan axes, AxisPass pass);

}  // namespace tercel
