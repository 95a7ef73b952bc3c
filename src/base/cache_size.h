#pragma once

#include <cstdint>

namespace tercel {

inline constexpr std::int64_t kCacheLineBytes = 64;
inline constexpr std::int64_t kCacheLineFloats = kCacheLineBytes / sizeof(float);

/// The bytes of one core's level 2 cache, or a typical figure where the system does not say.
std::int64_t level2_cache_bytes();

}  // namespace tercel
