#include <algorithm>
#include <cmath>

#include "base/work.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Gaussian elimination with partial pivoting, in place.
double determinant_by_elimination(const RunContext& context, double* matrix, int64_t size) {
  double determinant = 1;
  for (int64_t column = 0; column < size; ++column) {
    context.count_work(work_of(size - column, size - column));
    double* top = matrix + column * size;
    double* pivot = top;
    for (double* row = top + size; row < matrix + size * size; row += size) {
      if (std::abs(row[column]) > std::abs(pivot[column])) pivot = row;
    }
    if (pivot != top) {
      std::swap_ranges(top, top + size, pivot);
      determinant = -determinant;
    }
    determinant *= top[column];
    for (double* row = top + size; row < matrix + size * size; row += size) {
      // A singular matrix goes on, so that a NaN anywhere reaches the result.
      const double factor = top[column] == 0 ? row[column] : row[column] / top[column];
      for (int64_t i = column + 1; i < size; ++i) row[i] -= factor * top[i];
    }
  }
  return determinant;
}

class Det final : public Operator {
 public:
  void infer_types(InferContext& context) const override { context.require_float(0); }

  void infer_shapes(InferContext& context) const override {
    const Dims& shape = context.shape(0);
    if (shape.size() < 2 || conflict(shape.back(), shape[shape.size() - 2])) {
      reject("the input must hold square matrices, but has shape {}", list_text(shape));
    }
    context.set_shape(0, {shape.begin(), shape.end() - 2});
  }

  void run(RunContext& context) const override {
    const int64_t size = context.input(0).shape().back();
    const double* x = context.read<double>(0).data();
    double* matrix = context.scratch<double>(size * size).data();
    for (double& determinant : context.write<double>(0)) {
      std::copy_n(x, size * size, matrix);
      determinant = determinant_by_elimination(context, matrix, size);
      x += size * size;
    }
  }
};

}  // namespace

void register_det(OpRegistry& registry) { registry.add<Det>("Det", {.since = 11}); }

}  // namespace tercel
