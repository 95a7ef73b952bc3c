#include "eval/row_feed.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/text.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

size_t bytes_in_rows(const InputLayout& layout, int64_t rows) {
  return checked_mul(checked_mul(rows, layout.row_length()),
                     static_cast<int64_t>(element_size(layout.type())));
}

/// Writes `values`, which follow `skipped` others in their row, as elements of `type`.
void store_row(std::span<const double> values, size_t skipped, DataType type, void* target) {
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
    throw BadRow(fmt::format("feature {}, {}, does not fit the model's input, which is {}{}", skipped + i + 1,
                             values[i], type,
                             is_integer(type) && bit_width(type) <= 16
                                 ? "; if that is quantised, --std 1 makes it take real numbers"
                                 : ""));
  }
}

}  // namespace

RowFeed::RowFeed(std::span<const RowInput> inputs, int64_t length, std::span<const int64_t> shape) {
  for (const RowInput& input : inputs) {
    names_.push_back(input.spec.name);
    layouts_.push_back(inputs.size() == 1 ? InputLayout(input, length, shape) : InputLayout(input, 1));
    row_length_ += layouts_.back().row_length();
    fixed_batch_ = std::max(fixed_batch_, layouts_.back().fixed_batch());
  }
}

int64_t RowFeed::fixed_length(std::span<const RowInput> inputs) {
  if (inputs.size() == 1) return InputLayout::fixed_length(inputs.front());
  const auto is_wide = [](const RowInput& input) { return InputLayout::fixed_length(input) != 1; };
  const auto wide = std::find_if(inputs.begin(), inputs.end(), is_wide);
  if (!inputs.empty() && wide == inputs.end()) return std::ssize(inputs);
  fail(ErrorCode::Unsupported,
       "a row feeds one input, or one value to each of several, but the model has {}{}",
       counted(std::ssize(inputs), "input"),
       inputs.empty() ? ""
                      : fmt::format(", and '{}' does not take one value for each sample", wide->spec.name));
}

void RowFeed::check_maxlen(int64_t maxlen) const {
  if (maxlen == 0 || maxlen == row_length_) return;
  fail(ErrorCode::InvalidArgument, "maxlen is {}, but {} takes {} for each sample", maxlen,
       names_.size() == 1 ? fmt::format("input '{}'", names_.front()) : "the model",
       counted(row_length_, "value"));
}

void RowFeed::resize(Rows& rows, int64_t count) const {
  if (!rows.inputs) rows.inputs = std::make_shared<std::vector<std::vector<std::byte>>>(layouts_.size());
  for (size_t i = 0; i < layouts_.size(); ++i) (*rows.inputs)[i].resize(bytes_in_rows(layouts_[i], count));
}

void RowFeed::add(const Row& row, Rows& rows) const {
  const auto store = [&](size_t input, size_t length, void* target) {
    if (row.elements.empty())
      return store_row(row.features.subspan(input, length), input, layouts_[input].type(), target);
    std::memcpy(target, row.elements.data(), row.elements.size());
  };
  if (row.shape.empty()) {
    resize(rows, rows.count + 1);
    for (size_t i = 0; i < layouts_.size(); ++i)
      store(i, layouts_[i].row_length(), (*rows.inputs)[i].data() + bytes_in_rows(layouts_[i], rows.count));
  } else {
    Tensor tensor = Tensor::zeros({row.shape.begin(), row.shape.end()}, layouts_.front().type());
    store(0, tensor.size(), tensor.mutable_data());
    rows.shaped.push_back(std::move(tensor));
  }
  ++rows.count;
}

void RowFeed::fill_up(Rows& rows, int64_t count) const {
  if (!rows.shaped.empty()) return;
  // A bad row may have left a part of itself behind.
  resize(rows, rows.count);
  resize(rows, rows.count = count);
}

std::map<std::string, Value> RowFeed::batch(const Rows& rows, int64_t first, int64_t count) const {
  if (!rows.shaped.empty()) return {{names_.front(), rows.shaped[first]}};
  std::map<std::string, Value> inputs;
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const InputLayout& layout = layouts_[i];
    const std::span<const std::byte> all = (*rows.inputs)[i];
    inputs[names_[i]] =
        Tensor::borrow(all.subspan(bytes_in_rows(layout, first), bytes_in_rows(layout, count)),
                       layout.shape_for(count), layout.type(), rows.inputs);
  }
  return inputs;
}

}  // namespace tercel
