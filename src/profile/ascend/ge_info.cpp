#include "profile/ascend/ge_info.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "profile/ascend/capture_files.h"
#include "profile/ascend/ge_info_tables.h"
#include "profile/ascend/uncounted_tasks.h"

namespace tercel {
namespace {

void require_ge_columns(const SqlDatabase& database, const std::filesystem::path& path,
                        std::string_view table, std::initializer_list<std::string_view> required) {
  const std::vector<std::string> present = database.columns(table);
  for (const std::string_view column : required) {
    if (std::find(present.begin(), present.end(), column) != present.end()) continue;
    fail(ErrorCode::InvalidModel,
         "{}: table {} has no column {}, which every known layout has; parse the capture again with msprof",
         path.string(), table, column);
  }
}

std::vector<GeId> shared_ge_ids(std::vector<GeId> wanted, std::span<const GeId> a, std::span<const GeId> b) {
  std::erase_if(wanted, [&](GeId id) {
    return std::find(a.begin(), a.end(), id) == a.end() || std::find(b.begin(), b.end(), id) == b.end();
  });
  return wanted;
}

std::vector<std::size_t> all_ge_positions(std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

struct AgreedTask {
  TaskRow task;
  bool is_whole = true;
};

/// What the candidates agree on. The rest is unknown.
AgreedTask agreed_task(std::span<const TaskRow> rows, std::span<const std::size_t> candidates) {
  AgreedTask agreed = {.task = rows[candidates.front()]};
  TaskRow& task = agreed.task;
  const auto meet = [&]<class T>(T& kept, const T& other, const T& unknown = T()) {
    if (kept == other) return;
    kept = unknown;
    agreed.is_whole = false;
  };
  const auto meet_tensors = [&](TensorTexts& kept, const TensorTexts& other) {
    meet(kept.shapes, other.shapes);
    meet(kept.types, other.types);
    meet(kept.formats, other.formats);
  };
  for (const std::size_t candidate : candidates.subspan(1)) {
    const TaskRow& other = rows[candidate];
    meet(task.name, other.name);
    meet(task.type, other.type);
    meet(task.core, other.core);
    meet(task.state, other.state, ShapeState::Unknown);
    meet(task.blocks, other.blocks);
    meet(task.mix_blocks, other.mix_blocks);
    meet_tensors(task.inputs, other.inputs);
    meet_tensors(task.outputs, other.outputs);
  }
  return agreed;
}

class GeInfoReader {
 public:
  GeInfoReader(const SqlDatabase& database, const std::filesystem::path& path, TaskTable& table)
      : name_(path.filename().string()), table_(table) {
    require_ge_columns(database, path, "TaskInfo", {"op_name"});
    tasks_ = read_ge_descriptions(database, "TaskInfo", table.texts);
    is_timed_.resize(tasks_.rows.size());
    for (std::size_t i = 0; i < tasks_.rows.size(); ++i) by_device_[tasks_.rows[i].device].push_back(i);
    if (tasks_.rows.empty()) warn("table TaskInfo is empty, so no operator is known");
    if (database.has_table("TensorInfo"))
      add_tensors(read_ge_descriptions(database, "TensorInfo", table.texts));
  }

  void add_executions(const DeviceTimes& times);
  /// Adds the rows that had no execution, and takes out the tasks that are no operators.
  void finish(bool expected_times);

 private:
  void add_tensors(const GeTable<TaskRow>& tensors);
  void warn(std::string_view message) { table_.warnings.push_back(fmt::format("{}: {}", name_, message)); }

  /// The ids that both tables have. Without a stream and a task, any row would match any other.
  std::optional<GeJoinKey> key_with(std::span<const GeId> other, const GeJoinKey& wanted) const {
    if (shared_ge_ids({GeId::Stream, GeId::Task}, tasks_.id_columns, other).size() < 2) return std::nullopt;
    return GeJoinKey{shared_ge_ids(wanted.required, tasks_.id_columns, other),
                     shared_ge_ids(wanted.deciding, tasks_.id_columns, other)};
  }

  std::string name_;
  TaskTable& table_;
  std::size_t first_ = table_.tasks.size();
  GeTable<TaskRow> tasks_;
  std::vector<bool> is_timed_;
  std::map<std::optional<std::uint32_t>, std::vector<std::size_t>> by_device_;
  std::int64_t ambiguous_ = 0;
};

void GeInfoReader::add_tensors(const GeTable<TaskRow>& tensors) {
  const auto key = key_with(tensors.id_columns, {.required = tensors.id_columns});
  if (!key)
    return warn("TensorInfo and TaskInfo do not both have stream_id and task_id, so shapes are unknown");
  std::vector<std::size_t> tensor_rows = all_ge_positions(tensors.rows.size());
  std::vector<std::size_t> task_rows = all_ge_positions(tasks_.rows.size());
  const auto describe = [&](std::span<const std::size_t> candidates, std::span<const std::size_t> uses) {
    const AgreedTask agreed = agreed_task(tensors.rows, candidates);
    for (const std::size_t use : uses) {
      TaskRow& task = tasks_.rows[use];
      if (task.inputs.shapes != TextId::Unknown || task.outputs.shapes != TextId::Unknown) continue;
      task.inputs = agreed.task.inputs;
      task.outputs = agreed.task.outputs;
      if (!agreed.is_whole) ++ambiguous_;
    }
  };
  join_ge_rows({tensors.ids, tensor_rows}, {tasks_.ids, task_rows}, *key, describe);
}

void GeInfoReader::add_executions(const DeviceTimes& times) {
  const SqlDatabase database = SqlDatabase::open(times.path);
  if (!database.has_table("AscendTask")) {
    return warn(fmt::format("the ascend_task.db of device {} has no table AscendTask", times.device));
  }
  require_ge_columns(database, times.path, "AscendTask", {"stream_id", "task_id", "start_time", "duration"});
  const GeTable<GeExecution> executions = read_ge_executions(database, times.path);
  const auto key =
      key_with(executions.id_columns, {.required = {GeId::Stream, GeId::Task, GeId::Batch, GeId::Context},
                                       .deciding = {GeId::Model, GeId::Iteration}});
  if (!key) return;

  // Old files do not name the device, so their rows may belong to any.
  std::vector<std::size_t> task_rows = by_device_[times.device];
  task_rows.insert(task_rows.end(), by_device_[std::nullopt].begin(), by_device_[std::nullopt].end());
  std::vector<std::size_t> execution_rows = all_ge_positions(executions.rows.size());
  const std::size_t first_added = table_.tasks.size();
  const auto add = [&](std::span<const std::size_t> candidates, std::span<const std::size_t> uses) {
    AgreedTask agreed = agreed_task(tasks_.rows, candidates);
    const std::size_t before = table_.tasks.size();
    for (const std::size_t use : uses) {
      if (!executions.ids[use].time) continue;
      agreed.task.device = times.device;
      agreed.task.start_ns = executions.ids[use].time;
      agreed.task.duration_ns = executions.rows[use].duration_ns;
      agreed.task.iteration = executions.rows[use].iteration;
      table_.tasks.push_back(agreed.task);
      if (!agreed.is_whole) ++ambiguous_;
    }
    if (table_.tasks.size() == before) return;
    for (const std::size_t candidate : candidates) is_timed_[candidate] = true;
  };
  join_ge_rows({tasks_.ids, task_rows}, {executions.ids, execution_rows}, *key, add);
  std::stable_sort(table_.tasks.begin() + first_added, table_.tasks.end(),
                   [](const TaskRow& a, const TaskRow& b) { return a.start_ns < b.start_ns; });
}

void GeInfoReader::finish(bool expected_times) {
  for (std::size_t i = 0; i < tasks_.rows.size(); ++i) {
    if (!is_timed_[i]) table_.tasks.push_back(tasks_.rows[i]);
  }
  set_aside_non_operators(table_, first_, name_);
  const auto untimed = std::count_if(table_.tasks.begin() + static_cast<std::ptrdiff_t>(first_),
                                     table_.tasks.end(), [](const TaskRow& task) { return !task.start_ns; });
  if (expected_times && untimed > 0) {
    warn(fmt::format("no ascend_task.db has a time for {}", counted(untimed, "task")));
  }
  if (ambiguous_ > 0) {
    warn(fmt::format("for {}, several rows have the same ids; what those disagree on is shown as unknown",
                     counted(ambiguous_, "task")));
  }
}

bool is_host_sqlite_folder(const std::filesystem::path& folder) {
  return folder.filename() == "sqlite" && folder.parent_path().filename() == "host";
}

}  // namespace

std::vector<DeviceTimes> find_device_times(const std::filesystem::path& ge_info) {
  std::error_code error;
  std::filesystem::path folder =
      std::filesystem::canonical(std::filesystem::absolute(ge_info).parent_path(), error);
  // It may be a link into a capture.
  if (!is_host_sqlite_folder(folder)) folder = std::filesystem::canonical(ge_info, error).parent_path();
  if (!is_host_sqlite_folder(folder)) return {};
  std::map<std::uint32_t, std::filesystem::path> paths;
  for (std::filesystem::directory_iterator entry(folder.parent_path().parent_path(), error), end;
       entry != end; entry.increment(error)) {
    const std::filesystem::path path = entry->path() / "sqlite" / "ascend_task.db";
    const std::optional<std::uint32_t> device = device_of_path(path);
    if (device && std::filesystem::is_regular_file(path, error)) paths.emplace(*device, path);
  }
  std::vector<DeviceTimes> devices;
  for (const auto& [device, path] : paths) devices.push_back({device, path});
  return devices;
}

void read_ge_info(const std::filesystem::path& ge_info, std::span<const DeviceTimes> devices,
                  TaskTable& table) {
  const SqlDatabase database = SqlDatabase::open(ge_info);
  if (!database.has_table("TaskInfo")) {
    table.warnings.push_back(
        fmt::format("{}: there is no table TaskInfo, so no operator is known", ge_info.filename().string()));
    return;
  }
  GeInfoReader reader(database, ge_info, table);
  for (const DeviceTimes& times : devices) reader.add_executions(times);
  reader.finish(!devices.empty());
  table.has_whole_collectives = false;
}

}  // namespace tercel
