#include "tensor/spare_bits.h"

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {

Tensor without_spare_bits(Tensor tensor) {
  const bool is_bool = tensor.type() == DataType::Bool;
  const int bits = is_bool ? 1 : bit_width(tensor.type());
  if (bits == 0 || bits >= 8) return tensor;
  const int largest = (1 << bits) - 1;
  const std::span bytes(static_cast<const std::uint8_t*>(tensor.data()), tensor.byte_size());
  int seen = 0;
  for (const std::uint8_t byte : bytes) seen |= byte;
  if (seen <= largest) return tensor;
  Tensor clean = TensorAccess::allocate(tensor.type(), tensor.shape());
  std::transform(bytes.begin(), bytes.end(), static_cast<std::uint8_t*>(clean.mutable_data()),
                 [&](std::uint8_t byte) { return is_bool ? int{byte != 0} : byte & largest; });
  return clean;
}

}  // namespace tercel
