#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tercel {

/// Bob Jenkins's lookup3, which HDF5 puts at the end of its newer structures.
bool matches_lookup3(std::span<const std::byte> bytes, std::uint32_t checksum);
/// Fletcher-32 over big-endian words, which is the filter for a chunk's data.
bool matches_fletcher32(std::span<const std::byte> bytes, std::uint32_t checksum);

}  // namespace tercel
