#include "eval/input_layout.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

constexpr int64_t kOpenSize = -1;

/// A vector of fixed length is one sample. Any other input counts the samples along its first axis.
bool has_batch_axis(const std::vector<Dimension>& axes) {
  return axes.size() > 1 || (axes.size() == 1 && !axes[0].size);
}

Shape sample_sizes(const ValueSpec& input) {
  if (!input.shape) return {kOpenSize};
  Shape sizes;
  for (const Dimension& axis : std::span(*input.shape).subspan(has_batch_axis(*input.shape) ? 1 : 0)) {
    sizes.push_back(axis.size.value_or(kOpenSize));
  }
  return sizes;
}

Shape without_size(IntSpan shape, int64_t size) {
  Shape rest(shape.begin(), shape.end());
  std::erase(rest, size);
  return rest;
}

}  // namespace

InputLayout::InputLayout(const ValueSpec& input, int64_t length, IntSpan shape)
    : type_(input.element_type), sample_(sample_sizes(input)) {
  if (!is_number(type_) && type_ != DataType::Bool) {
    fail(ErrorCode::Unsupported, "input '{}' is a {}, but rows hold numbers", input.name, input.type);
  }
  if (input.shape) {
    has_batch_axis_ = has_batch_axis(*input.shape);
    fixed_batch_ = has_batch_axis_ ? input.shape->front().size.value_or(0) : 1;
  }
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

int64_t InputLayout::fixed_length(const ValueSpec& input) {
  const Shape sizes = sample_sizes(input);
  return std::find(sizes.begin(), sizes.end(), kOpenSize) == sizes.end() ? element_count(sizes) : 0;
}

Shape InputLayout::shape_for(int64_t rows) const {
  Shape shape = sample_;
  if (has_batch_axis_) shape.insert(shape.begin(), rows);
  return shape;
}

void check_maxlen(const InputLayout& layout, const ValueSpec& input, int64_t maxlen) {
  if (maxlen > 0 && maxlen != layout.row_length()) {
    fail(ErrorCode::InvalidArgument, "maxlen is {}, but input '{}' takes {} for each sample", maxlen,
         input.name, counted(layout.row_length(), "value"));
  }
}

void store_row(std::span<const double> values, DataType type, void* target) {
  if (type == DataType::Float32) {
    std::transform(values.begin(), values.end(), static_cast<float*>(target),
                   [](double value) { return static_cast<float>(value); });
    return;
  }
  convert_elements(DataType::Float64, values.data(), type, target, std::ssize(values));
  std::vector<double> stored(values.size());
  convert_elements(type, target, DataType::Float64, stored.data(), std::ssize(values));
  for (size_t i = 0; i < values.size(); ++i) {
    // The coarsest floats have one bit of mantissa.
    const double rounding = is_float(type) ? std::max(std::abs(values[i]), 1.0) / 4 : 0;
    if (std::abs(stored[i] - values[i]) <= rounding) continue;
    throw BadRow(
        fmt::format("feature {}, {}, does not fit the model's input, which is {}", i + 1, values[i], type));
  }
}

}  // namespace tercel
