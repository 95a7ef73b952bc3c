#include "ops/common/int_list.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class AffineGrid final : public Operator {
 public:
  explicit AffineGrid(const NodeContext& node)
      : size_(node, "size", 1), align_corners_(node.get_flag("align_corners")) {}

  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    const std::optional<Dims> size = size_.elements(context);
    if (!size) return;
    const int64_t axes = std::ssize(*size) - 2;
    require(axes == 2 || axes == 3, "'size' has {} values, but needs 4 or 5", size->size());
    context.require_shape(0, {size->front(), axes, axes + 1}, "'theta'");
    Dims grid{context.shape(0)[0]};
    grid.insert(grid.end(), size->begin() + 2, size->end());
    grid.emplace_back(axes);
    context.set_shape(0, std::move(grid));
  }

  void run(RunContext& context) const override {
    const IntSpan points = IntSpan(context.output(0).shape()).first(context.output(0).shape().size() - 1);
    const int64_t axes = std::ssize(points) - 1;
    const double* theta = context.read<double>(0).data();
    double* grid = context.write<double>(0).data();
    const std::span<double> along_line = context.scratch<double>(points.back());
    for (int64_t i = 0; i < points.back(); ++i) along_line[i] = coordinate(i, points.back());
    SmallInts line(axes, 0);
    do {
      // The matrix acts on (x, y, z, 1), where x is the innermost axis.
      for (int64_t r = 0; r < axes; ++r) {
        const double* row = theta + (line[0] * axes + r) * (axes + 1);
        const double slope = row[0];
        double rest = row[axes];
        for (int64_t c = 1; c < axes; ++c) rest += row[c] * coordinate(line[axes - c], points[axes - c]);
        for (int64_t i = 0; i < std::ssize(along_line); ++i)
          grid[i * axes + r] = rest + slope * along_line[i];
      }
      grid += points.back() * axes;
    } while (next_index(line, points.first(axes)));
  }

 private:
  /// From -1 to 1.
  double coordinate(int64_t i, int64_t size) const {
    if (size == 1) return 0;
    return static_cast<double>(2 * i + 1 - size) / static_cast<double>(align_corners_ ? size - 1 : size);
  }

  IntList size_;
  bool align_corners_;
};

}  // namespace

void register_affine_grid(OpRegistry& registry) {
  registry.add<AffineGrid>("AffineGrid", {.since = 20, .inputs = {2}});
}

}  // namespace tercel
