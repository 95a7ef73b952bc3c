#include "tensor/spare_bits.h"

#include <algorithm>
#include <array>

#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {

Tensor without_spare_bits(Tensor tensor) {
  const bool is_bool = tensor.type() == DataType::Bool;
  const int bits = is_bool ? 1 : bit_width(tensor.type());
  if (bits == 0 || bits >= 8) return tensor;
  const int largest = (1 << bits) - 1;
  const std::span bytes(static_cast<const std::uint8_t*>(tensor.data()), tensor.byte_size());
  // A fixed count is what compilers vectorise at every level of optimisation.
  std::array<std::uint8_t, 32> seen{};
  size_t i = 0;
  for (; i + seen.size() <= bytes.size(); i += seen.size()) {
    for (size_t k = 0; k < seen.size(); ++k) seen[k] |= bytes[i + k];
  }
  for (; i < bytes.size(); ++i) seen[0] |= bytes[i];
  if (std::ranges::max(seen) <= largest) return tensor;
  Tensor clean = TensorAccess::allocate(tensor.type(), tensor.shape());
  std::transform(bytes.begin(), bytes.end(), static_cast<std::uint8_t*>(clean.mutable_data()),
                 [&](std::uint8_t byte) { return is_bool ? int{byte != 0} : byte & largest; });
  return clean;
}

}  // namespace tercel
