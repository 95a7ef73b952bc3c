#include "kernels/target.h"

#include <hwy/targets.h>

#include <bit>

#include "base/error.h"
#include "base/text.h"

namespace tercel {
namespace {

/// A lone target runs without asking the CPU, which on Arm would deny NEON for want of AES.
constexpr bool kHasOneTarget = std::has_single_bit(static_cast<uint64_t>(HWY_TARGETS));

std::vector<int64_t> usable_targets() {
  if constexpr (kHasOneTarget) return {HWY_TARGETS};
  return hwy::SupportedAndGeneratedTargets();
}

const std::vector<int64_t>& machine_targets() {
  static const std::vector<int64_t> targets = usable_targets();
  return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : machine_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string current_simd_target() { return hwy::TargetName(usable_targets().front()); }

void use_simd_target(std::optional<std::string_view> name) {
  int64_t chosen = 0;
  for (const int64_t target : machine_targets()) {
    if (name == hwy::TargetName(target)) chosen = target;
  }
  if (name && chosen == 0) {
    fail(ErrorCode::InvalidArgument, "this machine cannot use '{}'; it has {}", *name, join(simd_targets()));
  }
  if constexpr (!kHasOneTarget) hwy::SetSupportedTargetsForTest(chosen);
}

}  // namespace tercel
