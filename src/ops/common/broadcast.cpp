#include "ops/common/broadcast.h"

namespace tercel {

Dims broadcast_shapes(std::span<const Dim> a, std::span<const Dim> b) {
  Dims result(std::max(a.size(), b.size()));
  for (size_t back = 1; back <= result.size(); ++back) {
    const std::optional<Dim> dim =
        broadcast_dim(back <= a.size() ? a[a.size() - back] : 1, back <= b.size() ? b[b.size() - back] : 1);
    if (!dim) reject("shapes {} and {} cannot be broadcast together", list_text(a), list_text(b));
    result[result.size() - back] = *dim;
  }
  return result;
}

void require_broadcasts_to(std::span<const Dim> shape, std::span<const Dim> target, std::string_view role) {
  const auto fits = [](const Dim& from, const Dim& to) { return from.is(1) || !conflict(from, to); };
  if (shape.size() > target.size() || !std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits)) {
    reject("{} has shape {}, which cannot be broadcast to {}", role, list_text(shape), list_text(target));
  }
}

void require_broadcasts_to(const InferContext& context, size_t input, std::span<const Dim> target,
                           std::string_view role) {
  if (context.has_input(input)) require_broadcasts_to(context.shape(input), target, role);
}

SmallInts broadcast_strides(IntSpan shape, IntSpan target) {
  SmallInts strides(target.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size != 1) strides[target.size() - back] = stride;
    stride *= size;
  }
  return strides;
}

}  // namespace tercel
