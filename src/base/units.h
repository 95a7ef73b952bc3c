// Amounts as people read them.
#pragma once

#include <cstdint>
#include <string>

namespace tercel {

/// "950", "3.63 G"
std::string scaled_number(std::int64_t number);
/// "512 B", "44.6 MiB"
std::string bytes_text(std::int64_t bytes);
/// "850 ns", "1.25 ms"
std::string duration_text(double seconds);
std::string nanoseconds_text(std::int64_t ns);
/// "12.5%"
std::string share_text(std::int64_t part, std::int64_t whole);

}  // namespace tercel
