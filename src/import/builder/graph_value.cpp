#include "import/builder/graph_value.h"

#include <algorithm>
#include <numeric>

#include "base/watched_pool.h"
#include "ops/common/strided_copy.h"
#include "tensor/access.h"

namespace tercel {

int64_t GraphValue::size(int64_t axis) const {
  require(dim(axis).known(), "axis {} of its input must have a fixed size, but the shape is {}", axis,
          list_text(shape));
  return dim(axis).value();
}

int64_t GraphValue::stored_axis(int64_t axis) const {
  return std::find(order.begin(), order.end(), resolve_axis(axis, rank())) - order.begin();
}

Ints axis_range(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

GraphValue permuted(const GraphValue& x, const Ints& permutation) {
  require(std::is_permutation(permutation.begin(), permutation.end(), x.order.begin(), x.order.end()),
          "the axes of {} cannot be put in the order {}", list_text(x.shape),
          list_text(to_dims(permutation)));
  GraphValue result{x.name, x.type, x.shape, x.order};
  for (int64_t i = 0; i < x.rank(); ++i) {
    result.shape[i] = x.shape[permutation[i]];
    result.order[x.stored_axis(permutation[i])] = i;
  }
  return result;
}

Tensor permuted(const Tensor& weight, const Ints& permutation) {
  Shape shape;
  for (const int64_t axis : permutation) shape.push_back(weight.shape()[axis]);
  Tensor result = TensorAccess::allocate(weight.type(), shape);
  if (result.size() == 0) return result;
  ThreadPool caller_only(1);
  WatchedPool pool(caller_only, RunWatch::of_caller());
  const StridedCopy copy(weight.type(), CopyLayout::permuting(weight.shape(), permutation));
  copy(weight.data(), result.mutable_data(), pool);
  return result;
}

}  // namespace tercel
