#include "profile/ascend/unified_database.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>
#include <span>
#include <unordered_map>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/text.h"
#include "profile/ascend/cell_text.h"
#include "profile/ascend/uncounted_tasks.h"

namespace tercel {
namespace {

std::optional<std::uint32_t> unified_number(const SqlStatement& row, int column) {
  const std::int64_t value = row.integer(column).value_or(-1);
  return value >= 0 && value <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(value)) : std::nullopt;
}

/// A row of STRING_IDS. Any number of rows may name a long one, so each of its meanings is worked out once.
class UnifiedString {
 public:
  UnifiedString() = default;
  explicit UnifiedString(std::string_view text) : text_(text) {}

  CellText cell() const { return text_ ? CellText(*text_) : std::nullopt; }
  TextId label(TextPool& texts) {
    return once(label_, [&] { return label_of_cell(cell(), texts); });
  }
  TextId types(TextPool& texts) {
    return once(types_, [&] { return types_of_cell(cell(), texts); });
  }
  TextId formats(bool has_types, TextPool& texts) {
    return once(formats_[has_types], [&] { return formats_of_cell(cell(), has_types, texts); });
  }
  TextId shapes(bool has_types, TextPool& texts) {
    return once(shapes_[has_types], [&] { return shapes_of_cell(cell(), has_types, texts); });
  }

 private:
  static TextId once(std::optional<TextId>& known, FunctionRef<TextId()> find) {
    if (!known) known = find();
    return *known;
  }

  std::optional<std::string> text_;
  std::optional<TextId> label_;
  std::optional<TextId> types_;
  std::array<std::optional<TextId>, 2> formats_;
  std::array<std::optional<TextId>, 2> shapes_;
};

class UnifiedReader {
 public:
  UnifiedReader(const std::filesystem::path& path, TaskTable& table)
      : path_(path), database_(SqlDatabase::open(path)), table_(table) {}

  void read() {
    read_strings();
    read_descriptions();
    const std::size_t first = table_.tasks.size();
    read_executions();
    set_aside_non_operators(table_, first, path_.filename().string());
    const std::span tasks = std::span(table_.tasks).subspan(first);
    const auto is_earlier = [](const TaskRow& a, const TaskRow& b) { return a.start_ns < b.start_ns; };
    if (!std::is_sorted(tasks.begin(), tasks.end(), is_earlier)) {
      std::stable_sort(tasks.begin(), tasks.end(), is_earlier);
    }
    if (database_.has_table("STEP_TIME")) assign_steps(tasks);
    if (database_.has_table("COMMUNICATION_OP")) read_communication(only_device(tasks));
    if (database_.has_table("NPU_INFO")) read_devices();
  }

 private:
  struct Description {
    TaskRow task;
    bool has_run = false;
  };

  static std::optional<std::uint32_t> only_device(std::span<const TaskRow> tasks) {
    const auto is_elsewhere = [&](const TaskRow& task) { return task.device != tasks.front().device; };
    if (tasks.empty() || std::any_of(tasks.begin(), tasks.end(), is_elsewhere)) return std::nullopt;
    return tasks.front().device;
  }

  /// Selects `required`, then `optional` with NULL for those that the table lacks. "a|b" is a if there is
  /// one.
  SqlStatement select(std::string_view table, std::initializer_list<std::string_view> required,
                      std::initializer_list<std::string_view> optional = {}) const {
    if (!database_.has_table(table)) {
      fail(ErrorCode::InvalidArgument,
           "{} has no table {}, so it holds no operators; profile with NPU activities on, and export again",
           path_.string(), table);
    }
    const std::vector<std::string> present = database_.columns(table);
    const auto has = [&](std::string_view name) {
      return std::find(present.begin(), present.end(), name) != present.end();
    };
    std::vector<std::string> chosen;
    for (const std::string_view name : required) {
      if (!has(name)) {
        fail(ErrorCode::InvalidArgument, "{}: table {} has no column {}", path_.string(), table, name);
      }
      chosen.emplace_back(name);
    }
    for (const std::string_view names : optional) {
      const std::string_view newer = names.substr(0, names.find('|'));
      const std::string_view older = names.substr(names.find('|') + 1);
      chosen.emplace_back(has(newer) ? newer : has(older) ? older : "NULL");
    }
    return database_.prepare(fmt::format("SELECT {} FROM {}", join(chosen), table));
  }

  /// An id that the table lacks gives a string without a text.
  UnifiedString& string_at(const SqlStatement& row, int column) {
    const std::optional<std::int64_t> id = row.integer(column);
    const auto found = id ? strings_.find(*id) : strings_.end();
    return found == strings_.end() ? no_string_ : found->second;
  }

  TextId label_at(const SqlStatement& row, int column) { return string_at(row, column).label(table_.texts); }

  TensorTexts tensors_at(const SqlStatement& row, int first) {
    TensorTexts tensors;
    tensors.types = string_at(row, first + 1).types(table_.texts);
    const bool has_types = tensors.types != TextId::Unknown;
    tensors.formats = string_at(row, first + 2).formats(has_types, table_.texts);
    tensors.shapes = string_at(row, first).shapes(has_types, table_.texts);
    return tensors;
  }

  /// From the first two columns.
  void set_times(const SqlStatement& row, std::string_view table, TaskRow& task) const {
    const std::optional<std::int64_t> start = row.integer(0);
    const std::optional<std::int64_t> end = row.integer(1);
    if (!start) return;
    if (*start < 0 || end.value_or(*start) < *start) {
      fail(ErrorCode::InvalidArgument,
           "{}: table {} has startNs {} and endNs {} for '{}', but a start lies between 0 and its end",
           path_.string(), table, *start, end.value_or(0), table_.texts[task.name]);
    }
    task.start_ns = start;
    if (end) task.duration_ns = *end - *start;
  }

  void read_strings() {
    for (SqlStatement row = select("STRING_IDS", {"id", "value"}); row.next();) {
      const std::optional<std::int64_t> id = row.integer(0);
      if (const CellText text = row.text(1); id && text) strings_.emplace(*id, *text);
    }
  }

  void read_descriptions() {
    // Where there is a blockNum, blockDim is the size of a SIMT block.
    SqlStatement row = select(
        "COMPUTE_TASK_INFO", {"globalTaskId", "name"},
        {"opType", "taskType", "opState", "blockNum|blockDim", "mixBlockNum|mixBlockDim", "inputShapes",
         "inputDataTypes", "inputFormats", "outputShapes", "outputDataTypes", "outputFormats"});
    while (row.next()) {
      const std::optional<std::int64_t> id = row.integer(0);
      if (!id) continue;
      TaskRow& task = descriptions_[*id].task;
      task.name = label_at(row, 1);
      task.type = label_at(row, 2);
      task.core = label_at(row, 3);
      task.state = state_of_cell(string_at(row, 4).cell());
      if (const auto blocks = unified_number(row, 5); blocks != 0U) task.blocks = blocks;
      task.mix_blocks = unified_number(row, 6);
      task.inputs = tensors_at(row, 7);
      task.outputs = tensors_at(row, 10);
    }
  }

  /// TASK also has copies, events and waits. An operator of a graph has a row for each time that it ran.
  void read_executions() {
    SqlStatement row =
        select("TASK", {"startNs", "endNs", "globalTaskId"}, {"deviceId", "streamId", "taskId"});
    while (row.next()) {
      const std::optional<std::int64_t> id = row.integer(2);
      const auto found = id ? descriptions_.find(*id) : descriptions_.end();
      if (found == descriptions_.end()) continue;
      found->second.has_run = true;
      TaskRow& task = table_.tasks.emplace_back(found->second.task);
      set_times(row, "TASK", task);
      task.device = unified_number(row, 3);
      task.stream = unified_number(row, 4);
      task.task_id = unified_number(row, 5);
    }
    const auto left_out = std::count_if(descriptions_.begin(), descriptions_.end(),
                                        [](const auto& entry) { return !entry.second.has_run; });
    if (left_out > 0)
      warn(fmt::format("left out {} that table TASK has no run of", counted(left_out, "operator")));
    descriptions_.clear();
  }

  void assign_steps(std::span<TaskRow> tasks) const {
    std::map<std::int64_t, std::pair<std::int64_t, std::optional<std::uint32_t>>> steps_by_end;
    for (SqlStatement row = select("STEP_TIME", {}, {"startNs", "endNs", "id"}); row.next();) {
      steps_by_end[row.integer(1).value_or(-1)] = {row.integer(0).value_or(INT64_MAX),
                                                   unified_number(row, 2)};
    }
    for (TaskRow& task : tasks) {
      if (!task.start_ns) continue;
      const auto step = steps_by_end.upper_bound(*task.start_ns);
      if (step != steps_by_end.end() && step->second.first <= *task.start_ns)
        task.iteration = step->second.second;
    }
  }

  void read_communication(std::optional<std::uint32_t> device) {
    std::int64_t count = 0;
    double total_us = 0;
    SqlStatement row = select("COMMUNICATION_OP", {}, {"startNs", "endNs", "opName", "opType", "deviceId"});
    while (row.next()) {
      TaskRow task;
      task.name = label_at(row, 2);
      task.type = label_at(row, 3);
      task.core = table_.texts.add("COMMUNICATION");
      task.device = row.integer(4) ? unified_number(row, 4) : device;
      set_times(row, "COMMUNICATION_OP", task);
      if (!task.duration_ns) continue;
      table_.communication.push_back(task);
      ++count;
      total_us += static_cast<double>(*task.duration_ns) / 1000;
    }
    if (count == 0) return;
    warn(fmt::format("the totals cover compute only, and leave out {} of {:.3f} us in all",
                     counted(count, "communication operator"), total_us));
  }

  void read_devices() {
    for (SqlStatement row = select("NPU_INFO", {}, {"id", "name"}); row.next();) {
      NpuDevice& device = table_.devices.emplace_back();
      device.id = unified_number(row, 0);
      device.name = row.text(1).value_or("");
    }
  }

  void warn(std::string_view text) {
    table_.warnings.push_back(fmt::format("{}: {}", path_.filename().string(), text));
  }

  std::filesystem::path path_;
  SqlDatabase database_;
  TaskTable& table_;
  std::unordered_map<std::int64_t, UnifiedString> strings_;
  UnifiedString no_string_;
  std::unordered_map<std::int64_t, Description> descriptions_;
};

}  // namespace

bool is_unified_database(const SqlDatabase& database) {
  return database.has_table("STRING_IDS") || database.has_table("COMPUTE_TASK_INFO");
}

void read_unified_database(const std::filesystem::path& path, TaskTable& table) {
  table.kind = "Ascend database";
  UnifiedReader(path, table).read();
}

}  // namespace tercel
