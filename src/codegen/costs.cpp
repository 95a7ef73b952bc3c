// The sizes of code and stack are fitted to what GCC 12 makes of the kernels. The tests that run on an
// emulator hold each model to them.

#include "codegen/costs.h"

#include <algorithm>
#include <array>
#include <set>

#include "codegen/kernel_text.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

using Names = std::set<std::string, std::less<>>;

/// A compiler may put any kernel inside the run function, whose frame then grows. The kernels that keep
/// floats in registers by fours take the most, on an AVR.
std::int64_t stack_for(const Names& kernels, const std::string& text) {
  constexpr std::int64_t kRunFunction = 96;
  constexpr std::int64_t kInlined = 16;
  const auto defines = [&](const std::string& type) {
    return text.find("} " + type + ';') != std::string::npos;
  };
  const std::int64_t deepest = defines("tercel_tile") ? 960 : defines("tercel_four") ? 512 : 352;
  return kRunFunction + kInlined * std::ssize(kernels) + deepest;
}

/// `functions` are those of the C library that the calls name.
std::int64_t code_for(const std::string& text, Names functions, std::int64_t calls) {
  constexpr std::int64_t kStatement = 11;
  constexpr std::int64_t kCall = 24;
  constexpr std::int64_t kFunction = 700;
  for (const std::string name : {"expf", "logf", "powf"}) {
    if (text.find(name + '(') != std::string::npos) functions.insert(name);
  }
  // These share a long reduction of the angle.
  const bool has_angles =
      functions.contains("sinf") || functions.contains("cosf") || functions.contains("tanf");
  return kStatement * std::ranges::count(text, ';') + kCall * calls + kFunction * std::ssize(functions) +
         (has_angles ? 3500 : 0) + (functions.contains("powf") ? 1500 : 0);
}

std::int64_t bytes_of_ports(const std::vector<CPort>& ports) {
  std::int64_t bytes = 0;
  for (const CPort& port : ports) bytes += bytes_for(port.type, element_count(port.shape));
  return bytes;
}

}  // namespace

FirmwareCosts::FirmwareCosts(const Firmware& firmware)
    : arena(whole_arena_bytes(firmware)),
      ports(bytes_of_ports(firmware.inputs) + bytes_of_ports(firmware.outputs)) {
  Names kernels;
  Names functions;
  std::int64_t calls = 0;
  std::int64_t stage = 0;
  const auto add = [&](const CLayer& layer) {
    constants += layer.flash_bytes;
    multiply_adds += layer.multiply_adds;
    calls += std::ssize(layer.calls);
    for (const CCall& call : layer.calls) {
      for (std::string& kernel : kernels_of(call)) kernels.insert(std::move(kernel));
      if (call.kernel == "apply") functions.insert(std::get<CName>(call.arguments.back()).text);
      std::int64_t staged = 0;
      for (const CArgument& argument : call.arguments) {
        staged += staged_bytes(argument, firmware);
        if (const auto* settings = std::get_if<CStruct>(&argument))
          constants += 4 * std::ssize(settings->fields);
      }
      stage = std::max(stage, staged);
    }
  };
  add(firmware.start);
  std::ranges::for_each(firmware.layers, add);
  for (const std::string& label : firmware.labels) constants += std::ssize(label) + 5;
  const std::string text = kernel_text(std::vector(kernels.begin(), kernels.end()));
  code = code_for(text, std::move(functions), calls);
  stack = stage + stack_for(kernels, text);
}

}  // namespace tercel
