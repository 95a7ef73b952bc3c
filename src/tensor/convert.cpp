#include "tensor/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/arithmetic.h"
#include "base/memory_budget.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

template <class To, class From>
To convert_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // Out of range, a plain cast is undefined behaviour.
    if (std::is_same_v<To, uint64_t> && value >= 0x1p63) {
      return value >= 0x1p64 ? std::numeric_limits<To>::max() : static_cast<To>(value);
    }
    if (std::isnan(value)) return 0;
    if (value >= 0x1p63) return std::numeric_limits<To>::max();
    if (value < -0x1p63) return std::numeric_limits<To>::min();
    return static_cast<To>(static_cast<int64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <class From, class Function>
void transform_unaligned(const void* source, void* target, int64_t count, Function function) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const std::byte*>(source) + i * sizeof(From), sizeof(From));
    const auto result = function(value);
    std::memcpy(static_cast<std::byte*>(target) + i * sizeof(result), &result, sizeof(result));
  }
}

/// Calls `function` with a value of the C++ type that is `type`, and returns false if there is none.
template <class Function>
bool visit_native(DataType type, Function function) {
  const auto visit_if = [&]<class... Types>(Types... zeros) {
    return ((type == data_type_of<Types> && (function(zeros), true)) || ...);
  };
  return visit_if(float{}, double{}, std::int8_t{}, std::int16_t{}, std::int32_t{}, int64_t{}, std::uint8_t{},
                  std::uint16_t{}, std::uint32_t{}, uint64_t{});
}

template <class Wide>
void widen(DataType from, const void* source, void* target, int64_t count) {
  const auto native = [&]<class From>(From) {
    transform_unaligned<From>(source, target, count, [](From value) { return convert_number<Wide>(value); });
  };
  if (visit_native(from, native)) return;
  const int unused_bits = 8 - bit_width(from);
  const auto decode = [from](std::uint16_t bits) {
    return convert_number<Wide>(decode_narrow_float(from, bits));
  };
  if (bit_width(from) == 16) {
    transform_unaligned<std::uint16_t>(source, target, count, decode);
  } else if (is_float(from)) {
    transform_unaligned<std::uint8_t>(source, target, count, decode);
  } else if (from == DataType::Bool) {
    transform_unaligned<std::uint8_t>(source, target, count,
                                      [](int bits) { return static_cast<Wide>(bits != 0); });
  } else {
    const bool is_signed = type_class(from) == TypeClass::Signed;
    transform_unaligned<std::uint8_t>(source, target, count, [=](int bits) {
      const auto top = static_cast<std::uint8_t>(bits << unused_bits);
      return static_cast<Wide>((is_signed ? static_cast<std::int8_t>(top) : top) >> unused_bits);
    });
  }
}

template <class Wide>
void narrow(const void* source, DataType to, void* target, int64_t count, Overflow overflow) {
  const auto native = [&]<class To>(To) {
    transform_unaligned<Wide>(source, target, count, [](Wide value) { return convert_number<To>(value); });
  };
  if (visit_native(to, native)) return;
  const auto encode = [=](Wide value) {
    return encode_narrow_float(to, static_cast<double>(value), overflow);
  };
  if (bit_width(to) == 16) {
    transform_unaligned<Wide>(source, target, count, encode);
  } else if (is_float(to)) {
    transform_unaligned<Wide>(source, target, count,
                              [=](Wide value) { return static_cast<std::uint8_t>(encode(value)); });
  } else if (to == DataType::Bool) {
    transform_unaligned<Wide>(source, target, count, [](Wide value) { return value != 0; });
  } else {
    const int mask = (1 << bit_width(to)) - 1;
    const int lowest = type_class(to) == TypeClass::Signed ? -(mask + 1) / 2 : 0;
    transform_unaligned<Wide>(source, target, count, [=](Wide value) {
      const auto whole = convert_number<int64_t>(value);
      // An integer wraps. A float out of range is undefined, and gives 0 as in ONNX's reference evaluator.
      const bool is_kept = std::is_integral_v<Wide> || (whole >= lowest && whole <= lowest + mask);
      return static_cast<std::uint8_t>(is_kept ? whole & mask : 0);
    });
  }
}

/// `Wide` holds every value of `from` exactly, so each element is rounded once.
template <class Wide>
void convert_through(DataType from, const void* source, DataType to, void* target, int64_t count,
                     Overflow overflow) {
  if (to == data_type_of<Wide>) return widen<Wide>(from, source, target, count);
  if (from == data_type_of<Wide>) return narrow<Wide>(source, to, target, count, overflow);
  constexpr int64_t kChunk = 256;
  std::array<Wide, kChunk> chunk;
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    widen<Wide>(from, skip_elements(from, source, done), chunk.data(), length);
    narrow<Wide>(chunk.data(), to, skip_elements(to, target, done), length, overflow);
  }
}

}  // namespace

void convert_elements(DataType from, const void* source, DataType to, void* target, int64_t count,
                      Overflow overflow) {
  if (from == to) return copy_elements(from, source, target, count);
  const auto convertible = [](DataType type) { return is_number(type) || type == DataType::Bool; };
  if (!convertible(from) || !convertible(to)) {
    fail(ErrorCode::InvalidArgument, "{} elements cannot be converted to {}", from, to);
  }
  if (is_float(from)) {
    convert_through<double>(from, source, to, target, count, overflow);
  } else if (from == DataType::UInt64) {
    convert_through<uint64_t>(from, source, to, target, count, overflow);
  } else {
    convert_through<int64_t>(from, source, to, target, count, overflow);
  }
}

void copy_elements(DataType type, const void* source, void* target, int64_t count) {
  if (count == 0) return;
  if (type == DataType::String) {
    for (int64_t i = 0; i < count; ++i) {
      const std::string& from = static_cast<const std::string*>(source)[i];
      std::string& to = static_cast<std::string*>(target)[i];
      if (from.size() > to.capacity()) MemoryBudget::charge_for_the_run(from.size());
      to = from;
    }
  } else {
    std::memcpy(target, source, static_cast<size_t>(count) * element_size(type));
  }
}

void fill_elements(DataType type, const void* value, void* target, int64_t count) {
  copy_elements(type, value, target, std::min<int64_t>(count, 1));
  for (int64_t filled = 1; filled < count; filled *= 2) {
    copy_elements(type, target, skip_elements(type, target, filled), std::min(filled, count - filled));
  }
}

}  // namespace tercel
