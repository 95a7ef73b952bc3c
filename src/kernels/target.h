#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cpu_features.h"

namespace tercel {

/// The instruction sets that are both compiled in and supported by this machine, the best first.
std::vector<std::string> simd_targets();
/// The same with their extensions for 8-bit integers, such as "AVX2+VNNI", and then without.
std::vector<std::string> integer_targets();

/// The one that new sessions use: "AVX2".
std::string current_simd_target();
/// The extensions that they use.
const CpuFeatures& current_cpu_features();

/// For tests: makes later sessions use `name`, or the best again. No session may be running or outlive the
/// choice.
void use_simd_target(std::optional<std::string_view> name);

}  // namespace tercel
