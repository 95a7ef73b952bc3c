#include "codegen/firmware.h"

#include "base/arithmetic.h"
#include "tensor/data_type.h"

namespace tercel {

std::int64_t flash_bytes(const Firmware& firmware) {
  std::int64_t bytes = 0;
  for (const CLayer& layer : firmware.layers) bytes += layer.flash_bytes;
  return bytes;
}

std::int64_t total_multiply_adds(const Firmware& firmware) {
  std::int64_t total = 0;
  for (const CLayer& layer : firmware.layers) total += layer.multiply_adds;
  return total;
}

std::int64_t staged_bytes(const CArgument& argument, const Firmware& firmware) {
  if (const auto* structure = std::get_if<CStruct>(&argument))
    return round_up(4 * std::ssize(structure->fields), 8);
  const auto* pointer = std::get_if<CPointer>(&argument);
  if (!pointer || !pointer->is_constant() || pointer->is_read_in_flash) return 0;
  return round_up(bytes_for(pointer->type, firmware.constants[pointer->index].values.size() - pointer->offset), 8);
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
