#pragma once

#include <algorithm>
#include <cstdint>

namespace tercel {

/// For telling whether a kernel's work is long: a few channels take as long as the widest vector of them.
constexpr std::int64_t busy_lanes(std::int64_t channels) { return std::max<std::int64_t>(channels, 16); }

}  // namespace tercel
