#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace tercel {

/// The C of the named kernels and of all that they include, each file once and after those that it needs.
/// Include lines and guards are left out.
std::string kernel_text(std::span<const std::string> kernels);

struct KernelCosts {
  std::int64_t code = 0;
  std::int64_t stack = 0;
};

/// Of the same files: an estimate of all their code, and a bound on the stack of any one call.
KernelCosts kernel_costs(std::span<const std::string> kernels);

}  // namespace tercel
