// Elements as files hold them: little-endian, with elements of under 8 bits packed.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "tercel/tensor.h"

namespace tercel {

using ByteSink = FunctionRef<void(std::span<const std::byte>)>;

std::int64_t bytes_in_file(DataType type, std::int64_t count);

/// `Tensor::from_bytes` without the copy, for every type whose form in memory is the same.
Tensor tensor_in_place(const SharedBytes& data, Shape shape, DataType type);
/// `Tensor::to_bytes`, likewise.
void write_elements(const Tensor& tensor, ByteSink sink);

}  // namespace tercel
