#include "formats/hdf5/datatype.h"

#include <bit>

namespace tercel {
namespace {

enum class Hdf5TypeClass { Integer = 0, Float = 1, String = 3, Opaque = 5, Enumeration = 8, Variable = 9 };

struct Hdf5TypePrefix {
  Hdf5TypeClass kind;
  /// Their meaning depends on the class.
  uint64_t bits;
  uint64_t size;
};

Hdf5TypePrefix read_type_prefix(Hdf5Cursor& message) {
  const uint64_t first = message.number(1);
  message.require(first >> 4 >= 1 && first >> 4 <= 5, "has the version {}, not 1 to 5", first >> 4);
  const Hdf5TypePrefix prefix{static_cast<Hdf5TypeClass>(first & 15), message.number(3), message.number(4)};
  message.require(prefix.size > 0, "has elements of 0 bytes");
  return prefix;
}

[[noreturn]] void fail_number_format(const Hdf5Cursor& message) {
  fail_hdf5_feature(fmt::format("stores numbers in an unusual format (see byte {})", message.start()));
}

void require_no_padding_bits(Hdf5Cursor& message, uint64_t size) {
  const uint64_t offset = message.number(2);
  if (offset != 0 || message.number(2) != 8 * size) fail_number_format(message);
}

DataType read_integer_type(Hdf5Cursor& message, const Hdf5TypePrefix& prefix) {
  using enum DataType;
  constexpr DataType kTypes[2][4] = {{UInt8, UInt16, UInt32, UInt64}, {Int8, Int16, Int32, Int64}};
  require_no_padding_bits(message, prefix.size);
  if (prefix.size > 8 || !std::has_single_bit(prefix.size)) fail_number_format(message);
  return kTypes[prefix.bits >> 3 & 1][std::countr_zero(prefix.size)];
}

DataType read_float_type(Hdf5Cursor& message, const Hdf5TypePrefix& prefix) {
  struct Format {
    DataType type;
    uint64_t exponent_bits;
    uint64_t mantissa_bits;
  };
  using enum DataType;
  constexpr Format kFormats[] = {{Float16, 5, 10}, {BFloat16, 8, 7}, {Float32, 8, 23}, {Float64, 11, 52}};
  require_no_padding_bits(message, prefix.size);
  const uint64_t exponent_start = message.number(1);
  const uint64_t exponent_bits = message.number(1);
  const uint64_t mantissa_start = message.number(1);
  const uint64_t mantissa_bits = message.number(1);
  const uint64_t bias = message.number(4);
  const uint64_t sign = prefix.bits >> 8;
  // The mantissa's leading 1 is implied, and the byte order is not that of a VAX.
  const bool is_ieee = (prefix.bits & 0x70) == 0x20 && mantissa_start == 0 &&
                       exponent_start == mantissa_bits && sign == mantissa_bits + exponent_bits &&
                       sign + 1 == 8 * prefix.size;
  for (const Format& format : kFormats) {
    if (is_ieee && exponent_bits == format.exponent_bits && mantissa_bits == format.mantissa_bits &&
        bias == (uint64_t{1} << (exponent_bits - 1)) - 1) {
      return format.type;
    }
  }
  fail_number_format(message);
}

}  // namespace

Hdf5Datatype read_hdf5_datatype(Hdf5Cursor message) {
  using enum Hdf5TypeClass;
  Hdf5TypePrefix prefix = read_type_prefix(message);
  // An enumeration is stored as the integer type that follows. h5py writes a bool as one.
  if (prefix.kind == Enumeration) prefix = read_type_prefix(message);
  const bool is_big_endian = (prefix.bits & 1) != 0;
  switch (prefix.kind) {
    case Integer: return {read_integer_type(message, prefix), prefix.size, is_big_endian};
    case Float: return {read_float_type(message, prefix), prefix.size, is_big_endian};
    case String: return {DataType::String, prefix.size};
    // NumPy has no bfloat16 to tell h5py of, so Keras's are two bytes of no type.
    case Opaque: return {prefix.size == 2 ? DataType::BFloat16 : DataType::Undefined, prefix.size};
    case Variable:
      return {.element = (prefix.bits & 15) == 1 ? DataType::String : DataType::Undefined,
              .size = 8 + message.widths().address,
              .has_variable_length = true};
    default: return {DataType::Undefined, prefix.size};
  }
}

Hdf5Dataspace read_hdf5_dataspace(Hdf5Cursor message) {
  constexpr uint64_t kMostAxes = 32;
  constexpr uint64_t kNullDataspace = 2;
  const uint64_t version = message.byte_in("version", 1, 2);
  const uint64_t rank = message.byte_in("rank", 0, kMostAxes);
  const bool has_limits = (message.number(1) & 1) != 0;
  if (version == 1) {
    message.skip(5);
  } else if (message.byte_in("type", 0, kNullDataspace) == kNullDataspace) {
    return {{0}, {0}};
  }
  Hdf5Dataspace space;
  for (uint64_t axis = 0; axis < rank; ++axis) space.sizes.push_back(message.length());
  for (const uint64_t size : space.sizes) {
    const uint64_t limit = has_limits ? message.number_or_undefined(message.widths().length) : size;
    message.require(size <= limit && size <= INT64_MAX, "has an axis of {}, which is beyond its limit", size);
    space.limits.push_back(limit);
  }
  return space;
}

uint64_t saturating_product(std::span<const uint64_t> sizes) {
  uint64_t product = 1;
  for (const uint64_t size : sizes) product = saturating_mul(product, size);
  return product;
}

}  // namespace tercel
