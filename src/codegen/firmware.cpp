#include "codegen/firmware.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "tensor/data_type.h"

namespace tercel {

std::int64_t CPace::rows_before(std::int64_t tick) const {
  return std::min(ceil_div(std::max<std::int64_t>(tick * band - lag, 0), period), height);
}

CStruct CPace::argument() const {
  return {"tercel_pace",
          {{"lag", lag},
           {"period", period},
           {"band", band},
           {"height", height},
           {"x_rows", x_rows},
           {"z_rows", z_rows},
           {"y_rows", y_rows}}};
}

CPace whole_pace(const CRows& rows) {
  return {.band = rows.height,
          .height = rows.height,
          .x_rows = rows.inputs.front().height,
          .z_rows = rows.inputs.back().height,
          .y_rows = rows.height};
}

std::int64_t whole_arena_bytes(const Firmware& firmware) {
  if (firmware.state.empty()) return firmware.arena.bytes;
  // One more member says whether the state has started.
  std::int64_t bytes = round_up(firmware.arena.bytes, kStateAlignment) + kStateAlignment;
  for (const CState& state : firmware.state)
    bytes += round_up(bytes_for(state.type, state.count), kStateAlignment);
  return bytes;
}

std::vector<std::string> kernels_of(const CCall& call) {
  std::vector<std::string> kernels{call.kernel};
  for (const CArgument& argument : call.arguments) {
    const auto* structure = std::get_if<CStruct>(&argument);
    if (!structure) continue;
    for (const CField& field : structure->fields) {
      const auto* name = std::get_if<CName>(&field.second);
      if (name && !name->kernel.empty()) kernels.push_back(name->kernel);
    }
  }
  return kernels;
}

std::int64_t staged_bytes(const CArgument& argument, const Firmware& firmware) {
  if (const auto* structure = std::get_if<CStruct>(&argument))
    return round_up(4 * std::ssize(structure->fields), 8);
  const auto* pointer = std::get_if<CPointer>(&argument);
  if (!pointer || !pointer->is_constant() || pointer->is_read_in_flash) return 0;
  return round_up(
      bytes_for(pointer->type, firmware.constants[pointer->index].values.size() - pointer->offset), 8);
}

void visit_pointers(CCall& call, FunctionRef<void(CPointer&)> visit) {
  for (CArgument& argument : call.arguments) {
    if (auto* pointer = std::get_if<CPointer>(&argument)) visit(*pointer);
    auto* structure = std::get_if<CStruct>(&argument);
    if (!structure) continue;
    for (CField& field : structure->fields) {
      if (auto* pointer = std::get_if<CPointer>(&field.second)) visit(*pointer);
    }
  }
}

}  // namespace tercel
