#include "steps/attention/rotation.h"

#include <array>

#include "kernels/rotary.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

class Rotation final : public StepOperator {
 public:
  void infer_shapes(InferContext& context) const override {
    context.set_shape(
        0, broadcast_shapes(broadcast_shapes(context.shape(0), context.shape(1)), context.shape(2)));
  }

  Task prepare(const InferContext& context) const override {
    Shape rows = context.output_sizes(0);
    std::array<SmallInts, 3> strides;
    for (size_t i = 0; i < strides.size(); ++i) strides[i] = broadcast_strides(context.sizes(i), rows);
    const int64_t size = rows.back();
    rows.pop_back();
    return [rows, strides, size](RunContext& run) {
      float* y = run.output_floats(0);
      SmallInts index(rows.size());
      do {
        const auto row_of = [&](size_t i) { return run.floats(i) + offset_at(index, strides[i]); };
        kernels::rotate_halves(row_of(0), row_of(1), row_of(2), size / 2, y);
        y += size;
      } while (next_index(index, rows));
    };
  }
};

}  // namespace

std::unique_ptr<Operator> RotationSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<Rotation>();
}

}  // namespace tercel
