// The one table that every source of profiles fills. What a source does not record stays absent or unknown.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "graph/shape_state.h"
#include "profile/text_pool.h"
#include "tercel/profile.h"

namespace tercel {

struct DbgFile;

/// Parallel lists with ';' between tensors and ',' between sizes: "1,3;3", "FLOAT;FLOAT", "NCHW;ND".
struct TensorTexts {
  TextId shapes = TextId::Unknown;
  TextId types = TextId::Unknown;
  TextId formats = TextId::Unknown;
};

/// One execution of an operator, or in a source without times, one description of it.
struct TaskRow {
  TextId name = TextId::Unknown;
  TextId type = TextId::Unknown;
  /// "AI_CORE", "AI_CPU", "HCCL" and so on as the capture spells it, or "CPU" in a run of ours.
  TextId core = TextId::Unknown;
  /// The names of the operators that were fused into this one, with '\n' between them.
  TextId sources = TextId::Unknown;
  ShapeState state = ShapeState::Unknown;
  /// The folder of its capture, where device numbers alone do not tell several captures apart.
  TextId capture = TextId::Unknown;
  /// Readers refuse a negative time, and one whose end is beyond int64.
  std::optional<std::int64_t> start_ns;
  std::optional<std::int64_t> duration_ns;
  std::optional<std::uint32_t> device;
  std::optional<std::uint32_t> stream;
  std::optional<std::uint32_t> task_id;
  /// The training step or the inference that the task belongs to.
  std::optional<std::uint32_t> iteration;
  /// The cores asked for, on the main accelerator and on the other one of a mixed task.
  std::optional<std::uint32_t> blocks;
  std::optional<std::uint32_t> mix_blocks;
  TensorTexts inputs;
  TensorTexts outputs;
};

/// A device in one capture. Each has a clock and a timeline of its own.
struct CapturedDevice {
  TextId capture = TextId::Unknown;
  std::optional<std::uint32_t> number;

  bool operator==(const CapturedDevice&) const = default;
  bool operator<(const CapturedDevice& other) const {
    return std::tie(capture, number) < std::tie(other.capture, other.number);
  }
};

inline CapturedDevice captured_device(const TaskRow& task) { return {task.capture, task.device}; }

/// What a row stands for in a source that has only sums.
struct TaskTotals {
  std::int64_t count = 1;
  std::optional<std::int64_t> min_ns;
  std::optional<std::int64_t> max_ns;
};

struct NpuDevice {
  std::optional<std::uint32_t> id;
  /// "Ascend910B", or empty.
  std::string name;
  std::optional<std::uint32_t> cube_cores;
  /// 0 on a chip whose vector units are part of its AI cores.
  std::optional<std::uint32_t> vector_cores;
};

struct TaskTable {
  /// What it was read from, for people: "kernel_details.csv", "Ascend folder", "Tercel run".
  std::string kind;
  /// The model's name, or else that of the file or folder.
  std::string title;
  /// The file or folder, as it was named. Empty for a run that was not read from one.
  std::string path;
  /// The files that were used, relative to the folder that was named.
  std::vector<std::string> files;
  std::vector<std::string> warnings;

  TextPool texts;
  std::vector<TaskRow> tasks;
  /// Empty, except for `op_statistic.csv`. There it matches `tasks` one for one, and each of those is named
  /// after a type and lasts as long as all the tasks of that type together. No median is known.
  std::vector<TaskTotals> totals;
  /// A database lists communication operators apart. They count in no total, but the device is not idle while
  /// one runs. Each has a start and a duration. In a CSV they are among `tasks`.
  std::vector<TaskRow> communication;
  /// The tasks that carry out collectives, and others that are no operators. They too only keep the device
  /// busy.
  std::vector<TaskRow> uncounted;
  /// False if the source has at most some kernels of its collectives, or nothing of them.
  bool has_whole_collectives = true;
  std::vector<NpuDevice> devices;

  /// For a run of ours. Its steps match `tasks` one for one, which last their medians and lie end to end.
  std::optional<RunProfile> run;
  /// All that the `.dbg` files among the sources hold.
  std::vector<std::shared_ptr<const DbgFile>> dbg_files;
};

}  // namespace tercel
