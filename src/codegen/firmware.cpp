#include "codegen/firmware.h"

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
