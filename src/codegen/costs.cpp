#include "codegen/costs.h"

#include <algorithm>

#include "codegen/kernel_text.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// The run function's own frame, that of the one that calls it, and an interrupt's saved registers.
constexpr std::int64_t kCallersStack = 128;
/// It loads the arguments and calls.
constexpr std::int64_t kCodeForCall = 28;

std::int64_t bytes_of_ports(const std::vector<CPort>& ports) {
  std::int64_t bytes = 0;
  for (const CPort& port : ports) bytes += bytes_for(port.type, element_count(port.shape));
  return bytes;
}

}  // namespace

FirmwareCosts::FirmwareCosts(const Firmware& firmware)
    : arena(whole_arena_bytes(firmware)),
      ports(bytes_of_ports(firmware.inputs) + bytes_of_ports(firmware.outputs)) {
  std::vector<std::string> kernels;
  std::int64_t stage = 0;
  const auto add = [&](const CLayer& layer) {
    constants += layer.flash_bytes;
    multiply_adds += layer.multiply_adds;
    for (const CCall& call : layer.calls) {
      std::ranges::copy(kernels_of(call), std::back_inserter(kernels));
      std::int64_t staged = 0;
      for (const CArgument& argument : call.arguments) {
        staged += staged_bytes(argument, firmware);
        if (const auto* settings = std::get_if<CStruct>(&argument))
          constants += 4 * std::ssize(settings->fields);
      }
      stage = std::max(stage, staged);
      code += kCodeForCall;
    }
  };
  add(firmware.start);
  std::ranges::for_each(firmware.layers, add);
  for (const std::string& label : firmware.labels) constants += std::ssize(label) + 5;
  const KernelCosts of_kernels = kernel_costs(kernels);
  code += of_kernels.code;
  stack = kCallersStack + stage + of_kernels.stack;
}

}  // namespace tercel
