#pragma once

#include <cstdint>

namespace tercel {

/// The bytes of one core's level 2 cache, or a typical figure where the system does not say.
std::int64_t level2_cache_bytes();

}  // namespace tercel
