#include "ops/common/conversion.h"

#include <algorithm>
#include <optional>

#include "kernels/element_loops.h"
#include "kernels/half.h"

namespace tercel {
namespace {

std::optional<kernels::HalfFormat> half_format_of(DataType type) {
  if (type == DataType::Float16) return kernels::HalfFormat::Float16;
  if (type == DataType::BFloat16) return kernels::HalfFormat::BFloat16;
  return std::nullopt;
}

}  // namespace

void convert_with_kernels(DataType from, const void* x, DataType to, void* y, std::int64_t count,
                          Overflow overflow) {
  if (const auto source = half_format_of(from); source && to == DataType::Float32)
    return kernels::widen_halves(*source, x, static_cast<float*>(y), count);
  if (const auto target = half_format_of(to); target && from == DataType::Float32)
    return kernels::round_to_halves(*target, static_cast<const float*>(x), y, count);
  const kernels::ElementLoop loop = kernels::conversion_loop(from, to);
  // In blocks, since a loop may read its operand twice, and may give up.
  constexpr std::int64_t kBlock = 2048;
  for (std::int64_t done = 0; done < count; done += kBlock) {
    const void* source = skip_elements(from, x, done);
    void* target = skip_elements(to, y, done);
    const std::int64_t length = std::min(kBlock, count - done);
    if (!loop || !loop(&source, target, length)) convert_elements(from, source, to, target, length, overflow);
  }
}

}  // namespace tercel
