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

struct IntegerTarget {
  std::string name;
  int64_t target;
  CpuFeatures features;
};

std::vector<IntegerTarget> machine_integer_targets() {
  CpuFeatures cpu = detect_cpu_features();
#ifdef TERCEL_EMULATE_VNNI
  cpu.avx_vnni = cpu.avx512_vnni = true;  // Each is there, or is emulated.
#endif
  std::vector<IntegerTarget> targets;
  for (const int64_t target : machine_targets()) {
    const auto add = [&](std::string_view extension, CpuFeatures features) {
      targets.push_back({fmt::format("{}{}", hwy::TargetName(target), extension), target, features});
    };
    if ((target == HWY_AVX3 && cpu.avx512_vnni) || (target == HWY_AVX2 && cpu.avx_vnni)) add("+VNNI", cpu);
    if (cpu.i8mm) add("+i8mm", cpu);
    if (cpu.dotprod) add("+dotprod", {.dotprod = true});
    add("", {});
  }
  return targets;
}

CpuFeatures& chosen_features() {
  static CpuFeatures features = detect_cpu_features();
  return features;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : machine_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::vector<std::string> integer_targets() {
  std::vector<std::string> names;
  for (const IntegerTarget& target : machine_integer_targets()) names.push_back(target.name);
  return names;
}

std::string current_simd_target() { return hwy::TargetName(usable_targets().front()); }

const CpuFeatures& current_cpu_features() { return chosen_features(); }

void use_simd_target(std::optional<std::string_view> name) {
  IntegerTarget chosen{.features = detect_cpu_features()};
  for (const IntegerTarget& target : machine_integer_targets()) {
    if (name == target.name) chosen = target;
  }
  if (name && chosen.name.empty()) {
    fail(ErrorCode::InvalidArgument, "this machine cannot use '{}'; it has {}", *name,
         join(integer_targets()));
  }
  chosen_features() = chosen.features;
  if constexpr (!kHasOneTarget) hwy::SetSupportedTargetsForTest(chosen.target);
}

}  // namespace tercel
