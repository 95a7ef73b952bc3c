#pragma once

#include <cstdint>

namespace tercel::kernels {

/// A matrix inside a larger tensor. Strides are in elements, and are 0 along an axis that repeats.
template <class T>
struct StridedMatrix {
  T* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  /// The part that starts at this element.
  StridedMatrix from(std::int64_t row, std::int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }

  T* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

}  // namespace tercel::kernels
