#include "base/text.h"
#include "ops/common/window.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class MaxUnpool final : public Operator {
 public:
  explicit MaxUnpool(const NodeContext& node) : window_(node) {
    require(!window_.kernel_shape().empty(), "'kernel_shape' is required, with a size for each spatial axis");
    for (const std::string_view name : {"auto_pad", "dilations"}) {
      require(!node.has(name), "MaxUnpool has no attribute '{}'", name);
    }
    window_.check(to_dims(window_.kernel_shape()));
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_type(1, {DataType::Int64});
    context.require_type(2, {DataType::Int64});
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, std::ssize(window_.kernel_shape()) + 2);
    context.require_shape(1, context.shape(0), "the indices");
    context.require_shape(2, {context.rank(0)}, "'output_shape'");
    Dims shape = context.shape(0);
    for (size_t i = 0; i + 2 < shape.size(); ++i) {
      const int64_t padding = window_.pad_begin(i) + window_.pad_end(i);
      shape[i + 2] = (shape[i + 2] - 1) * window_.stride(i) + window_.kernel_shape()[i] - padding;
    }
    if (context.has_input(2)) {
      const std::optional<Dims> given = context.elements(2);
      if (!given) return;
      for (size_t axis = 0; axis < 2; ++axis) {
        if (!conflict((*given)[axis], shape[axis])) continue;
        reject("'output_shape' is {}, but must start with the input's batch and channels, {} and {}",
               list_text(*given), shape[0], shape[1]);
      }
      shape = *given;
    }
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const std::span<const double> x = context.read<double>(0);
    const std::span<const int64_t> indices = context.read<int64_t>(1);
    const std::span<double> y = context.write<double>(0);
    std::fill(y.begin(), y.end(), 0);
    for (size_t i = 0; i < x.size(); ++i) {
      if (indices[i] < 0 || indices[i] >= std::ssize(y)) {
        reject("index {} is out of range: the indices count the {} elements of shape {}", indices[i],
               y.size(), list_text(context.output(0).shape()));
      }
      y[indices[i]] = x[i];
    }
  }

 private:
  Window window_;
};

}  // namespace

void register_max_unpool(OpRegistry& registry) {
  registry.add<MaxUnpool>("MaxUnpool", {.since = 9, .inputs = {2, 3}});
}

}  // namespace tercel
