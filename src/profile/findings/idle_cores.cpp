#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/text.h"
#include "profile/findings/suspects.h"

namespace tercel {
namespace {

enum class CoreKind { Cube, Vector, Other };

CoreKind core_kind_of(const TaskRow& task, const TextPool& texts) {
  const std::string_view core = texts[task.core];
  if (core == "AI_CORE" || core == "MIX_AIC") return CoreKind::Cube;
  return core == "AI_VECTOR_CORE" || core == "MIX_AIV" ? CoreKind::Vector : CoreKind::Other;
}

class CoreCounts {
 public:
  explicit CoreCounts(const TaskTable& table) : texts_(table.texts) {
    for (const NpuDevice& device : table.devices) devices_[device.id] = &device;
  }

  /// The cores that a task's blocks are dealt to, or 0 if that is unknown.
  int64_t of(const TaskRow& task) const {
    const NpuDevice* device = device_of(task);
    const CoreKind kind = core_kind_of(task, texts_);
    if (device == nullptr || kind == CoreKind::Other) return 0;
    // A chip without separate vector cores has a vector unit in each AI core.
    const bool on_ai_cores = kind == CoreKind::Cube || device->vector_cores == 0U;
    return (on_ai_cores ? device->cube_cores : device->vector_cores).value_or(0);
  }

 private:
  const NpuDevice* device_of(const TaskRow& task) const {
    if (const auto found = devices_.find(task.device); found != devices_.end()) return found->second;
    const bool is_implied = devices_.size() == 1 && (!task.device || !devices_.begin()->first);
    return is_implied ? devices_.begin()->second : nullptr;
  }

  const TextPool& texts_;
  std::map<std::optional<uint32_t>, const NpuDevice*> devices_;
};

/// Blocks run in rounds, and the last round may not fill the cores.
double idle_core_share(const TaskRow& task, const CoreCounts& counts) {
  constexpr double kLeastShare = 0.25;
  if (task.duration_ns < kShortestTunableNs || task.blocks.value_or(0) == 0) return 0;
  const int64_t cores = counts.of(task);
  if (cores == 0) return 0;
  const int64_t blocks = task.blocks.value_or(0);
  const double share = 1 - static_cast<double>(blocks) / static_cast<double>(round_up(blocks, cores));
  return share >= kLeastShare ? share : 0;
}

/// Block counts prove no core count, since they can exceed it. One block is one core on any chip, though.
void find_single_blocks(const FindingContext& context, const CoreCounts& counts,
                        std::vector<Finding>& findings) {
  const std::vector<TaskRow>& tasks = context.table.tasks;
  const TextPool& texts = context.table.texts;
  const auto is_on_ai_cores = [&](const TaskRow& task) {
    return core_kind_of(task, texts) != CoreKind::Other;
  };
  const Suspects suspects(context, [&](const TaskRow& task) {
    return task.blocks == 1U && task.duration_ns >= kShortestTunableNs && is_on_ai_cores(task) &&
           counts.of(task) == 0;
  });
  const auto is_split = [&](const TaskRow& task) { return task.blocks > 1U && is_on_ai_cores(task); };
  if (!context.matters(suspects.at_stake_ns()) || std::none_of(tasks.begin(), tasks.end(), is_split)) return;
  findings.push_back(suspects.finding(
      "single_core", "Long tasks run on one core, while others are split into blocks",
      "Give these operators a longer outer axis to split, or merge them. This capture does not say how many "
      "cores there are: to see the time at stake, report a PROF folder that has its info.json.",
      [&](const TaskRow& task) { return evidence_inputs(task, texts); }));
  findings.back().at_stake_ns.reset();
}

}  // namespace

void find_idle_cores(const FindingContext& context, std::vector<Finding>& findings) {
  const CoreCounts counts(context.table);
  find_single_blocks(context, counts, findings);
  const Suspects suspects(context, [&](const TaskRow& task) { return idle_core_share(task, counts); });
  if (!context.matters(suspects.at_stake_ns())) return;
  findings.push_back(suspects.finding(
      "idle_cores", "Block counts leave cores idle",
      "Make the batch or the outer axes of these operators a multiple of the core count, or let AOE tune "
      "their tiling (aoe --job_type=2).",
      [&](const TaskRow& task) {
        return fmt::format("{} on {}", counted(task.blocks.value_or(0), "block"),
                           counted(counts.of(task), "core"));
      }));
}

}  // namespace tercel
