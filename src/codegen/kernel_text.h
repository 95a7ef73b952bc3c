#pragma once

#include <span>
#include <string>

namespace tercel {

/// The C of the named kernels and of all that they include, each file once and after those that it needs.
/// Include lines and guards are left out.
std::string kernel_text(std::span<const std::string> kernels);

}  // namespace tercel
