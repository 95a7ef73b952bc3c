// The names of the graph engine's enumerations. A value without a name is shown as its number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tercel {

/// A format as it is packed into 32 bits.
struct GeFormat {
  std::string name;
  std::uint32_t sub_format = 0;
  /// The size of the innermost block of channels.
  std::optional<std::uint32_t> c0;
};

GeFormat unpack_ge_format(std::int32_t packed);

/// As the profiler prints it: "ND", or "FRACTAL_Z:2" with a sub-format.
std::string ge_format_text(std::int32_t packed);

std::string ge_data_type_name(std::int32_t type);
std::string ge_address_type_name(std::int32_t type);

/// These are numbered otherwise than the task types of the profiler's databases, but spelled like them.
std::string dbg_task_type_name(std::int32_t type);
std::string dbg_workspace_kind_name(std::int32_t kind);
std::string dbg_buffer_kind_name(std::int32_t kind);

}  // namespace tercel
