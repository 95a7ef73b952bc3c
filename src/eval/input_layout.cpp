#include "eval/input_layout.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

Shape without_size(IntSpan shape, int64_t size) {
  Shape rest(shape.begin(), shape.end());
  std::erase(rest, size);
  return rest;
}

}  // namespace

std::vector<RowInput> row_inputs(const Analysis& analysis, std::span<const ValueSpec> specs) {
  std::vector<RowInput> inputs;
  for (const ValueSpec& spec : specs) inputs.push_back({spec, find_batch_axis(analysis, spec)});
  return inputs;
}

Shape sample_sizes(const RowInput& input) {
  if (!input.spec.shape) return {kOpenSize};
  Shape sizes;
  for (const Dimension& axis : *input.spec.shape) sizes.push_back(axis.size.value_or(kOpenSize));
  if (input.batch.axis) sizes.erase(sizes.begin() + static_cast<int64_t>(*input.batch.axis));
  return sizes;
}

InputLayout::InputLayout(const RowInput& row_input, int64_t length, IntSpan shape)
    : type_(row_input.spec.element_type),
      batch_axis_(row_input.batch.axis),
      sample_(sample_sizes(row_input)) {
  const ValueSpec& input = row_input.spec;
  if (!is_number(type_) && type_ != DataType::Bool) {
    fail(ErrorCode::Unsupported, "input '{}' is a {}, but rows hold numbers", input.name, input.type);
  }
  // Rows lie one after the other, so only the first axis can take several.
  if (batch_axis_ == 0U && input.shape)
    fixed_batch_ = input.shape->front().size.value_or(row_input.batch.doubt.empty() ? 0 : 1);
  settle_sizes(input, length, shape);
  row_length_ = element_count(sample_);
  if (row_length_ == 0) fail(ErrorCode::InvalidArgument, "input '{}' takes no values", input.name);
  // Channels first and channels last have the same length, and would give wrong answers without a word.
  const Shape given = without_size(shape, 1);
  const Shape taken = without_size(sample_, 1);
  if (given.size() > 1 && taken.size() > 1 && given != taken && length == element_count(shape)) {
    fail(ErrorCode::InvalidArgument, "input '{}' takes samples of shape {}, but the data's are {}",
         input.name, list_text(sample_), list_text(shape));
  }
}

void InputLayout::settle_sizes(const ValueSpec& input, int64_t length, IntSpan shape) {
  const auto open = std::count(sample_.begin(), sample_.end(), kOpenSize);
  if (open > 0 && shape.size() == sample_.size() && length == element_count(shape)) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (sample_[axis] == kOpenSize) sample_[axis] = shape[axis];
    }
  } else if (open > 1) {
    fail(ErrorCode::InvalidArgument,
         "input '{0}' has {1} open sizes, which a flat row cannot settle; pin them "
         "with --dim or --shape {0}=...",
         input.name, open);
  } else if (open == 1) {
    const int64_t step = std::max<int64_t>(element_count(without_size(sample_, kOpenSize)), 1);
    if (length % step != 0) {
      fail(ErrorCode::InvalidArgument, "input '{}' takes a multiple of {} values, but the rows have {}",
           input.name, step, length);
    }
    std::replace(sample_.begin(), sample_.end(), kOpenSize, std::max<int64_t>(length / step, 1));
  }
}

int64_t InputLayout::fixed_length(const RowInput& input) {
  const Shape sizes = sample_sizes(input);
  return std::find(sizes.begin(), sizes.end(), kOpenSize) == sizes.end() ? element_count(sizes) : 0;
}

Shape InputLayout::shape_for(int64_t rows) const {
  Shape shape = sample_;
  if (batch_axis_) shape.insert(shape.begin() + static_cast<int64_t>(*batch_axis_), rows);
  return shape;
}

}  // namespace tercel
