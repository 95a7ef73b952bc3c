// ArgMax and ArgMin.

#include "ops/math/axis_task.h"
#include "ops/math/lines.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class ArgExtreme final : public Operator {
 public:
  ArgExtreme(const NodeContext& node, bool greatest)
      : greatest_(greatest),
        axis_(node.get_int("axis", 0)),
        keeps_axis_(node.get_flag("keepdims", true)),
        takes_last_(node.get_flag("select_last_index")) {}

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.set_type(0, DataType::Int64);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    const int64_t axis = resolve_axis(axis_, context.rank(0));
    if (shape[axis].is(0)) reject("axis {} of the shape {} has no element to choose", axis, list_text(shape));
    shape[axis] = 1;
    if (!keeps_axis_) shape.erase(shape.begin() + axis);
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (type == DataType::Float64) return find<double>(context);
    if (type == DataType::UInt64) return find<uint64_t>(context);
    if (is_float(type)) return find<float>(context);
    find<int64_t>(context);
  }

  Task prepare(const InferContext& context) const override {
    ExtremeFinder finder =
        extreme_finder(context.type(0), split_at_axis(context.sizes(0), axis_), greatest_, takes_last_);
    if (!finder) return {};
    return [finder = std::move(finder)](RunContext& run) { finder(run, run.write<int64_t>(0).data()); };
  }

 private:
  template <class T>
  void find(RunContext& context) const {
    const Tensor& input = context.input(0);
    const AxisSplit split = split_at_axis(input.shape(), resolve_axis(axis_, input.rank()));
    const T* x = context.read<T>(0).data();
    const std::span<int64_t> y = context.write<int64_t>(0);
    const int64_t first = takes_last_ ? split.length - 1 : 0;
    const int64_t direction = takes_last_ ? -1 : 1;
    for_each_line(split, [&](int64_t line, int64_t start) {
      const T* from = x + start + first * split.inner;
      y[line] =
          first + direction * position_of_extreme(from, split.length, direction * split.inner, greatest_);
    });
  }

  bool greatest_;
  int64_t axis_;
  bool keeps_axis_;
  bool takes_last_;
};

}  // namespace

void register_arg_extreme(OpRegistry& registry) {
  registry.add<ArgExtreme>("ArgMax", {}, /*greatest=*/true);
  registry.add<ArgExtreme>("ArgMin", {}, /*greatest=*/false);
}

}  // namespace tercel
