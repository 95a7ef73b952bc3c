#pragma once

#include <cstdint>

namespace tercel::kernels {

/// From this many bytes on, `copy_long_run` is worth its call.
inline constexpr std::int64_t kLongRunBytes = 2048;

/// `memcpy` for at least 256 bytes. The C library's uses `rep movsb` for long runs, which takes twenty times
/// as long on a Zen 3 if the target lies a few bytes further into its page than the source.
void copy_long_run(const void* source, void* target, std::int64_t bytes);

}  // namespace tercel::kernels
