#include "compare/alignment.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "eval/difference.h"

namespace tercel {
namespace {

Shape without_ones(IntSpan shape) {
  Shape sizes(shape.begin(), shape.end());
  std::erase(sizes, 1);
  return sizes;
}

/// Where each element of the first tensor lies in the second.
class PositionMap {
 public:
  PositionMap(IntSpan b, const AxisOrder& order) {
    const Shape sizes = without_ones(b);
    if (order.size() != sizes.size()) return;
    const SmallInts strides = strides_of(sizes);
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
      axes_.emplace_back(sizes[*axis], strides[*axis]);
  }

  int64_t operator()(int64_t position) const {
    int64_t offset = 0;
    for (const auto& [size, stride] : axes_) {
      offset += position % size * stride;
      position /= size;
    }
    return offset + position;
  }

 private:
  std::vector<std::pair<int64_t, int64_t>> axes_;
};

std::optional<ChannelFit> fit_along(const ValueTrace& a, const ValueTrace& b, int64_t axis) {
  const int64_t channels = a.front().shape()[axis];
  std::vector<std::array<double, 3>> sums(channels);
  int64_t count = 0;
  for (size_t run = 0; run < a.size(); ++run) {
    if (a[run].rank() <= axis || a[run].shape()[axis] != channels) return std::nullopt;
    const int64_t inner = split_at_axis(a[run].shape(), axis).inner;
    const std::span<const float> x = a[run].values<float>();
    const std::span<const float> y = b[run].values<float>();
    for (size_t i = 0; i < x.size(); ++i, ++count) {
      auto& [xx, xy, yy] = sums[i / inner % channels];
      xx += double{x[i]} * x[i];
      xy += double{x[i]} * y[i];
      yy += double{y[i]} * y[i];
    }
  }
  if (count < 4 * channels) return std::nullopt;
  ChannelFit fit{axis};
  double whole = 0;
  for (const auto& [xx, xy, yy] : sums) {
    const double factor = xy > 0 ? std::sqrt(xx / yy) : 1;
    fit.factors.push_back(static_cast<float>(factor));
    fit.error += xx - 2 * factor * xy + factor * factor * yy;
    whole += xx;
  }
  fit.error = std::sqrt(std::max(fit.error, 0.0) / whole);
  return std::isfinite(fit.error) ? std::optional(fit) : std::nullopt;
}

}  // namespace

std::vector<AxisOrder> axis_orders(IntSpan a, IntSpan b) {
  if (element_count(a) != element_count(b)) return {};
  const Shape wanted = without_ones(a);
  const Shape given = without_ones(b);
  std::vector<AxisOrder> orders;
  AxisOrder order(given.size());
  std::iota(order.begin(), order.end(), 0);
  while (order.size() <= 5 && std::ranges::next_permutation(order).found) {
    if (std::ranges::equal(wanted, order, {}, {}, [&](int64_t axis) { return given[axis]; }))
      orders.push_back(order);
  }
  orders.insert(wanted == given ? orders.begin() : orders.end(), AxisOrder());
  return orders;
}

Tensor laid_over(IntSpan a, const Tensor& b, const AxisOrder& order) {
  const Shape shape(a.begin(), a.end());
  if (order.empty() || b.type() == DataType::String) return b.reshape(shape);
  Tensor result = Tensor::zeros(shape, b.type());
  const PositionMap position_of(b.shape(), order);
  const size_t size = element_size(b.type());
  auto* const to = static_cast<std::byte*>(result.mutable_data());
  for (int64_t i = 0; i < b.size(); ++i)
    std::memcpy(to + i * size, static_cast<const std::byte*>(b.data()) + position_of(i) * size, size);
  return result;
}

std::optional<Alignment> best_alignment(const ValueTrace& a, const ValueTrace& b, bool may_permute) {
  if (!std::ranges::equal(a, b, {}, &Tensor::size, &Tensor::size)) return std::nullopt;
  std::optional<Alignment> best;
  const bool keeps_order = !may_permute && a.front().shape() == b.front().shape();
  for (const AxisOrder& order : axis_orders(a.front().shape(), b.front().shape())) {
    Difference difference;
    for (size_t run = 0; run < a.size(); ++run) {
      const PositionMap position_of(b[run].shape(), order);
      const std::span<const float> x = a[run].values<float>();
      const std::span<const float> y = b[run].values<float>();
      // An odd step does not keep to one channel.
      const size_t step = x.size() * a.size() / 4096 | 1;
      for (size_t i = 0; i < x.size(); i += step)
        difference.add(x[i], y[position_of(static_cast<int64_t>(i))]);
    }
    // Unrelated numbers are 1.4 apart, which is no sign of the right order.
    if (!best || difference.relative() < 0.8 * std::min(best->error, 1.0))
      best = {order, difference.relative()};
    if (keeps_order) break;
  }
  return best;
}

void ChannelFit::apply_to(ValueTrace& trace) const {
  for (Tensor& tensor : trace) {
    tensor = tensor.clone();
    const int64_t inner = split_at_axis(tensor.shape(), axis).inner;
    size_t i = 0;
    for (float& value : tensor.mutable_values<float>()) value *= factors[i++ / inner % factors.size()];
  }
}

std::optional<ChannelFit> fit_channels(const ValueTrace& a, const ValueTrace& b) {
  const int64_t rank = a.front().rank();
  if (rank < 2 || a.front().size() == 0) return std::nullopt;
  std::optional<ChannelFit> first = fit_along(a, b, 1);
  std::optional<ChannelFit> last = fit_along(a, b, rank - 1);
  return first && (!last || first->error <= last->error) ? first : last;
}

}  // namespace tercel
