#include "ops/move/padding.h"

#include <algorithm>

namespace tercel {

Padding::Padding(PadMode mode, IntSpan input, IntSpan output, IntSpan before)
    : mode_(mode), input_strides_(strides_of(input)), output_(output), output_strides_(strides_of(output)) {
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t shift = std::clamp(before[axis], -input[axis], output[axis]);
    const int64_t skipped = std::max<int64_t>(-shift, 0);
    const int64_t begin = std::max<int64_t>(shift, 0);
    interior_.push_back({skipped, begin, std::min(input[axis] - skipped, output[axis] - begin)});
    require(mode == PadMode::Constant || interior_.back().length > 0,
            "nothing is left along axis {} to pad with; only the constant mode can pad an empty axis", axis);
  }
}

/// Fills `count` positions of `axis` from `to` on: with the constant, or with the positions `step` apart that
/// start at `from`. It spans the interior of the axes before, and the whole of those after.
CopyLayout Padding::border(size_t axis, int64_t to, int64_t count, std::optional<int64_t> from,
                           int64_t step) const {
  int64_t corner = 0;
  for (size_t outer = 0; outer < axis; ++outer) corner += interior_[outer].begin * output_strides_[outer];
  const int64_t stride = output_strides_[axis];
  CopyLayout layout(from ? corner + *from * stride : 0, corner + to * stride);
  for (size_t outer = 0; outer < axis; ++outer) {
    layout.add({interior_[outer].length, from ? output_strides_[outer] : 0, output_strides_[outer]});
  }
  return layout.add({count, step * stride, stride}).add({stride, from ? 1 : 0, 1});
}

void Padding::pad_axis(size_t axis, Visitor visit) const {
  const int64_t size = output_[axis];
  const int64_t length = interior_[axis].length;
  int64_t low = interior_[axis].begin;
  int64_t high = low + length;
  const auto fill = [&](int64_t to, int64_t count, std::optional<int64_t> from, int64_t step) {
    if (count > 0) visit(from ? Source::Output : Source::Value, border(axis, to, count, from, step));
  };
  if (mode_ == PadMode::Constant) {
    fill(0, low, std::nullopt, 0);
    return fill(high, size - high, std::nullopt, 0);
  }
  if (mode_ == PadMode::Edge || length == 1) {
    fill(0, low, low, 0);
    return fill(high, size - high, high - 1, 0);
  }
  if (mode_ == PadMode::Reflect) {
    const int64_t before = std::min(low, length - 1);
    const int64_t after = std::min(size - high, length - 1);
    fill(low - before, before, low + before, -1);
    fill(high, after, high - 2, -1);
    low -= before;
    high += after;
  }
  // What is filled now repeats, so each round copies as many whole periods as there are.
  const int64_t period = mode_ == PadMode::Wrap ? length : 2 * (length - 1);
  while (low > 0 || high < size) {
    const int64_t shift = (high - low) / period * period;
    const int64_t before = std::min(low, shift);
    const int64_t after = std::min(size - high, shift);
    fill(low - before, before, low - before + shift, 1);
    fill(high, after, high - shift, 1);
    low -= before;
    high += after;
  }
}

void Padding::for_each_copy(Visitor visit) const {
  int64_t from = 0;
  int64_t to = 0;
  for (size_t axis = 0; axis < output_.size(); ++axis) {
    from += interior_[axis].skipped * input_strides_[axis];
    to += interior_[axis].begin * output_strides_[axis];
  }
  CopyLayout interior(from, to);
  for (size_t axis = 0; axis < output_.size(); ++axis) {
    interior.add({interior_[axis].length, input_strides_[axis], output_strides_[axis]});
  }
  visit(Source::Input, interior);
  for (size_t axis = output_.size(); axis-- > 0;) pad_axis(axis, visit);
}

const void* Padding::address_of(Source source, RunContext& context, const void* value) {
  if (source == Source::Value) return value;
  return source == Source::Input ? context.input(0).data() : context.output(0).data();
}

void Padding::run(RunContext& context, const void* value) const {
  Tensor& output = context.output(0);
  for_each_copy([&](Source source, const CopyLayout& layout) {
    StridedCopy(output.type(), layout)(address_of(source, context, value), output.mutable_data(),
                                       context.pool());
  });
}

Task Padding::prepare(DataType type, std::function<const void*(RunContext&)> value) const {
  std::vector<std::pair<Source, StridedCopy>> copies;
  for_each_copy([&](Source source, const CopyLayout& layout) {
    copies.emplace_back(source, StridedCopy(type, layout));
  });
  return Task("copy", [copies = std::move(copies), value = std::move(value)](RunContext& run) {
    const void* element = value(run);
    for (const auto& [source, copy] : copies) {
      copy(address_of(source, run, element), run.output(0).mutable_data(), run.pool());
    }
  });
}

}  // namespace tercel
