#include "tercel/tensor.h"

#include <cstring>

#include "base/aligned_buffer.h"
#include "base/text.h"
#include "tensor/access.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"
#include "tensor/file_bytes.h"

namespace tercel {
namespace {

int64_t bytes_in_memory(DataType type, int64_t count) {
  if (type_class(type) == TypeClass::Undefined) {
    fail(ErrorCode::InvalidArgument, "a tensor needs an element type, and {} is none",
         static_cast<int>(type));
  }
  return bytes_for(type, count);
}

void check_byte_count(DataType type, const Shape& shape, int64_t needed, size_t given) {
  if (static_cast<size_t>(needed) != given) {
    fail(ErrorCode::InvalidArgument, "{}{} takes {} bytes, but {} were given", type, list_text(shape), needed,
         given);
  }
}

}  // namespace

int64_t bytes_in_file(DataType type, int64_t count) {
  if (type == DataType::String) fail(ErrorCode::InvalidArgument, "a string tensor has no form as bytes");
  const int bits = bit_width(type);
  return bits > 0 && bits < 8 ? count / 8 * bits + ceil_div(count % 8 * bits, 8)
                              : bytes_in_memory(type, count);
}

Tensor tensor_in_place(const SharedBytes& data, Shape shape, DataType type) {
  // A file may spell true as any byte but 0.
  if (bit_width(type) < 8 || type == DataType::Bool || data.bytes.empty()) {
    return Tensor::from_bytes(data.bytes, std::move(shape), type);
  }
  return Tensor::borrow(data.bytes, std::move(shape), type, data.owner);
}

void write_elements(const Tensor& tensor, ByteSink sink) {
  if (bit_width(tensor.type()) < 8) return sink(tensor.to_bytes());
  sink({static_cast<const std::byte*>(tensor.data()), tensor.byte_size()});
}

Tensor TensorAccess::allocate(DataType type, Shape shape) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  const int64_t bytes = bytes_in_memory(type, tensor.size_);
  if (type == DataType::String) {
    auto strings = std::make_shared<std::pair<MemoryCharge, std::vector<std::string>>>(bytes, 0);
    strings->second.resize(tensor.size_);
    tensor.data_ = strings->second.data();
    tensor.owner_ = std::move(strings);
  } else {
    auto buffer = std::make_shared<AlignedBuffer>(bytes);
    tensor.data_ = buffer->data();
    tensor.owner_ = std::move(buffer);
  }
  return tensor;
}

bool is_aligned(const Tensor& tensor) {
  size_t alignment = std::clamp<size_t>(element_size(tensor.type()), 1, alignof(double));
  if (tensor.type() == DataType::Complex64) alignment = alignof(float);
  return (reinterpret_cast<std::uintptr_t>(tensor.data()) & (alignment - 1)) == 0;
}

Tensor aligned(const Tensor& tensor) { return is_aligned(tensor) ? tensor : tensor.clone(); }

Tensor Tensor::zeros(Shape shape, DataType type) {
  Tensor tensor = TensorAccess::allocate(type, std::move(shape));
  if (type != DataType::String) std::memset(tensor.data_, 0, tensor.byte_size());
  return tensor;
}

Tensor Tensor::ones(Shape shape, DataType type) {
  if (type == DataType::Complex64) return constant(std::move(shape), std::complex<float>(1));
  if (type == DataType::Complex128) return constant(std::move(shape), std::complex<double>(1));
  const Tensor one = scalar_tensor(1).cast(type);
  Tensor tensor = TensorAccess::allocate(type, std::move(shape));
  fill_elements(type, one.data_, tensor.data_, tensor.size_);
  return tensor;
}

Tensor Tensor::for_values(DataType type, Shape shape, size_t count) {
  if (const int64_t needed = element_count(shape); static_cast<size_t>(needed) != count) {
    fail(ErrorCode::InvalidArgument, "shape {} holds {} elements, but {} were given", list_text(shape),
         needed, count);
  }
  return TensorAccess::allocate(type, std::move(shape));
}

void Tensor::check_row_length(size_t row, size_t length, size_t expected) {
  if (length != expected) {
    fail(ErrorCode::InvalidArgument, "row {} has {} values, but row 0 has {}", row, length, expected);
  }
}

Tensor Tensor::from_bytes(std::span<const std::byte> bytes, Shape shape, DataType type) {
  check_byte_count(type, shape, bytes_in_file(type, element_count(shape)), bytes.size());
  Tensor tensor = TensorAccess::allocate(type, std::move(shape));
  auto* out = static_cast<std::byte*>(tensor.data_);
  if (type == DataType::Bool) {
    for (int64_t i = 0; i < tensor.size_; ++i) out[i] = static_cast<std::byte>(bytes[i] != std::byte{0});
  } else if (const int bits = bit_width(type); bits < 8) {
    const auto mask = static_cast<std::byte>((1 << bits) - 1);
    for (int64_t i = 0; i < tensor.size_; ++i) {
      const int64_t shift = i * bits % 8;
      out[i] = bytes[i * bits / 8] >> shift;
      if (shift + bits > 8) out[i] |= bytes[i * bits / 8 + 1] << (8 - shift);
      out[i] &= mask;
    }
  } else {
    copy_elements(type, bytes.data(), out, tensor.size_);
  }
  return tensor;
}

std::vector<std::byte> Tensor::to_bytes() const {
  std::vector<std::byte> bytes(bytes_in_file(type_, size_));
  if (const int bits = bit_width(type_); bits < 8) {
    const auto mask = static_cast<std::byte>((1 << bits) - 1);
    const auto* in = static_cast<const std::byte*>(data_);
    for (int64_t i = 0; i < size_; ++i) {
      const int64_t shift = i * bits % 8;
      bytes[i * bits / 8] |= (in[i] & mask) << shift;
      if (shift + bits > 8) bytes[i * bits / 8 + 1] |= (in[i] & mask) >> (8 - shift);
    }
  } else {
    copy_elements(type_, data_, bytes.data(), size_);
  }
  return bytes;
}

Tensor Tensor::borrow(std::span<std::byte> memory, Shape shape, DataType type,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = element_count(shape);
  check_byte_count(type, shape, bytes_in_memory(type, tensor.size_), memory.size());
  tensor.shape_ = std::move(shape);
  tensor.data_ = memory.data();
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::borrow(std::span<const std::byte> memory, Shape shape, DataType type,
                      std::shared_ptr<const void> owner) {
  const std::span guarded(const_cast<std::byte*>(memory.data()), memory.size());
  Tensor tensor = borrow(guarded, std::move(shape), type, std::move(owner));
  tensor.writable_ = false;
  return tensor;
}

void Tensor::fail_read_only() {
  fail(ErrorCode::InvalidArgument, "this tensor borrows read-only memory; clone() it to change it");
}

void Tensor::fail_access(DataType requested) const {
  if (requested != type_) fail(ErrorCode::InvalidArgument, "the tensor holds {}, not {}", type_, requested);
  fail(ErrorCode::InvalidArgument, "the tensor's memory is not aligned for {}; clone() it first", type_);
}

size_t Tensor::offset_of(IntSpan index) const {
  if (type_ == DataType::Undefined) fail(ErrorCode::InvalidArgument, "the tensor holds nothing");
  if (index.size() != shape_.size()) {
    fail(ErrorCode::InvalidArgument, "index {} has {} coordinates, but shape {} has {}", list_text(index),
         index.size(), list_text(shape_), shape_.size());
  }
  for (size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape_[axis]) {
      fail(ErrorCode::InvalidArgument, "index {} is out of range for axis {}, of size {}", index[axis], axis,
           shape_[axis]);
    }
  }
  return static_cast<size_t>(offset_at(index, strides_of(shape_))) * element_size(type_);
}

void Tensor::read_element(IntSpan index, DataType type, void* value) const {
  convert_elements(type_, static_cast<const std::byte*>(data_) + offset_of(index), type, value, 1);
}

void Tensor::write_element(IntSpan index, DataType type, const void* value) {
  convert_elements(type, value, type_, static_cast<std::byte*>(mutable_data()) + offset_of(index), 1);
}

Tensor Tensor::clone() const { return type_ == DataType::Undefined ? Tensor() : cast(type_); }

Tensor Tensor::cast(DataType type) const {
  Tensor result = TensorAccess::allocate(type, shape_);
  convert_elements(type_, data_, type, result.data_, size_);
  return result;
}

Tensor Tensor::reshape(Shape shape) const {
  Tensor result = *this;
  result.shape_ = shape;
  if (const auto open = std::find(result.shape_.begin(), result.shape_.end(), -1);
      open != result.shape_.end()) {
    if (std::count(shape.begin(), shape.end(), -1) > 1) {
      fail(ErrorCode::InvalidArgument, "shape {} has more than one -1", list_text(shape));
    }
    *open = 1;
    const int64_t others = element_count(result.shape_);
    if (others == 0 || size_ % others != 0) {
      fail(ErrorCode::InvalidArgument,
           "cannot reshape {} to {}: no size for -1 makes {} elements out of groups of {}", list_text(shape_),
           list_text(shape), size_, others);
    }
    *open = size_ / others;
  }
  if (const int64_t count = element_count(result.shape_); count != size_) {
    fail(ErrorCode::InvalidArgument, "cannot reshape {} ({} elements) to {} ({} elements)", list_text(shape_),
         size_, list_text(shape), count);
  }
  return result;
}

}  // namespace tercel
