#include "profile/ascend/capture_csv.h"

#include <span>
#include <utility>

#include "base/error.h"
#include "base/excerpt.h"
#include "base/text.h"
#include "profile/ascend/csv_rows.h"
#include "profile/ascend/uncounted_tasks.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

std::optional<std::int64_t> nanoseconds_in(const CaptureRows& rows, CaptureColumn column) {
  const std::optional<ExactDecimal> time = rows.time(column);
  return time ? std::optional(time->value) : std::nullopt;
}

/// All but the start.
TaskRow task_of_csv_row(const CaptureRows& rows, TextPool& texts) {
  using enum CaptureColumn;
  TaskRow task;
  task.name = label_of_cell(rows.text(Name), texts);
  task.type = label_of_cell(rows.text(Type), texts);
  task.core = label_of_cell(rows.text(Core), texts);
  task.state = state_of_cell(rows.text(State));
  if (task.state == ShapeState::Unknown && cell_has_value(rows.text(State)) && rows.text(State) != "NULL") {
    rows.refuse(State, "static, dynamic or N/A");
  }
  task.duration_ns = nanoseconds_in(rows, Duration);
  // The profiler writes N/A for what it does not know. Such gaps are those of a row added in a spreadsheet.
  if (task.duration_ns && rows.text(Start) == "" && (rows.text(Name) == "" || rows.text(Core) == "")) {
    rows.refuse(Start, "a time or N/A; if the row is a sum of the others, delete it");
  }
  task.device = rows.number(Device);
  task.stream = rows.number(Stream);
  task.task_id = rows.number(TaskId);
  task.iteration = rows.number(Step);
  task.blocks = rows.number(Blocks);
  if (task.blocks == 0U) task.blocks.reset();  // It stands for a count that was not recorded.
  task.mix_blocks = rows.number(MixBlocks);
  task.inputs =
      tensors_of_cells(rows.text(InputShapes), rows.text(InputTypes), rows.text(InputFormats), texts);
  task.outputs =
      tensors_of_cells(rows.text(OutputShapes), rows.text(OutputTypes), rows.text(OutputFormats), texts);
  return task;
}

/// A spreadsheet keeps 15 digits even when it shows them all. Then every start is a multiple of 10 us while
/// durations have fractions, and tasks seem to overlap on their stream.
bool starts_have_15_digits(std::span<const TaskRow> tasks) {
  constexpr std::int64_t kLeastOf16DigitsNs = 1'000'000'000'000'000'000;
  constexpr std::size_t kTooManyForChance = 8;
  bool overlaps = false;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const std::int64_t start = tasks[i].start_ns.value_or(0);
    if (start < kLeastOf16DigitsNs || start % 10'000 != 0) return false;
    if (i == 0 || tasks[i - 1].stream != tasks[i].stream || tasks[i - 1].device != tasks[i].device) continue;
    const std::int64_t duration = tasks[i - 1].duration_ns.value_or(0);
    overlaps = overlaps || (duration % 1000 != 0 && start < tasks[i - 1].start_ns.value_or(0) + duration);
  }
  return overlaps && tasks.size() >= kTooManyForChance;
}

class CsvTaskReader {
 public:
  CsvTaskReader(CaptureRows& rows, TaskTable& table, std::string file)
      : rows_(rows), table_(table), file_(std::move(file)) {}

  void read() {
    const std::size_t first = table_.tasks.size();
    const CaptureHeader& header = rows_.header();
    if (header.has(CaptureColumn::Start) && unit_of_heading(header.heading(CaptureColumn::Start)).empty()) {
      start_fault_ = fmt::format("column {} has no unit; add (us) or (ns) to its heading",
                                 quoted_excerpt(header.heading(CaptureColumn::Start)));
    }
    while (rows_.next()) add_task();
    check_starts(std::span(table_.tasks).subspan(first));
    // Without any duration the total is unknown, and so misleads nobody.
    if (untimed_rows_ > 0 && std::cmp_less(untimed_rows_, table_.tasks.size() - first)) {
      table_.warnings.push_back(fmt::format(
          "{}: the duration is missing in {}, first on line {}; summed times leave such tasks out", file_,
          counted(untimed_rows_, "row"), first_untimed_line_));
    }
    if (short_rows_ == 0) return;
    table_.warnings.push_back(fmt::format(
        "{}: cells are missing in {}, first on line {}; what follows the duration there is unknown", file_,
        counted(short_rows_, "row"), first_short_line_));
  }

 private:
  void add_task() {
    TaskRow& task = table_.tasks.emplace_back(task_of_csv_row(rows_, table_.texts));
    // A copy has no name, and goes by its kind.
    if (task.name == TextId::Unknown && has_raw_tasks_) task.name = task.core;
    refuse_sum_row(task);
    if (rows_.is_short() && short_rows_++ == 0) first_short_line_ = rows_.line();
    if (!task.duration_ns && untimed_rows_++ == 0) first_untimed_line_ = rows_.line();
    if (!start_fault_.empty()) return;
    const std::optional<ExactDecimal> start = rows_.time(CaptureColumn::Start);
    if (!start) return;
    if (start->value > INT64_MAX - task.duration_ns.value_or(0)) {
      rows_.refuse(CaptureColumn::Duration, "a time that ends within 64 bits of nanoseconds");
    }
    task.start_ns = start->value;
    constexpr int kMicrosecondPlace = 3;
    const std::string_view text = rows_.text(CaptureColumn::Start).value_or("");
    if (start->last_place > kMicrosecondPlace && text.find_first_of("eE") != std::string_view::npos) {
      blame_spreadsheet(fmt::format("{} on line {}", quoted_excerpt(text), rows_.line()));
    }
  }

  /// Without a column of starts, a sum shows by its value and a cell that the profiler would have filled.
  void refuse_sum_row(const TaskRow& task) {
    using enum CaptureColumn;
    if (rows_.header().has(Start)) return;
    if (summed_ns_ > 0 && task.duration_ns == summed_ns_) {
      for (const CaptureColumn column : {Name, Type, Core}) {
        if (rows_.text(column) == "")
          rows_.refuse(column, "a name or N/A; if the row is a sum of the others, delete it");
      }
    }
    add_ns(summed_ns_, task.duration_ns.value_or(0));
  }

  void blame_spreadsheet(std::string_view result) {
    start_fault_ =
        fmt::format("a spreadsheet has rounded them, to {}; use the file that the profiler wrote", result);
  }

  void check_starts(std::span<TaskRow> tasks) {
    if (start_fault_.empty() && starts_have_15_digits(tasks)) blame_spreadsheet("15 digits");
    if (start_fault_.empty()) return;
    for (TaskRow& task : tasks) task.start_ns.reset();
    table_.warnings.push_back(fmt::format("{}: start times are unknown, because {}", file_, start_fault_));
  }

  CaptureRows& rows_;
  TaskTable& table_;
  std::string file_;
  bool has_raw_tasks_ = rows_.header().has_raw_tasks();
  /// Why no start time can be used, or empty.
  std::string start_fault_;
  std::int64_t summed_ns_ = 0;
  std::int64_t short_rows_ = 0;
  std::int64_t first_short_line_ = 0;
  std::int64_t untimed_rows_ = 0;
  std::int64_t first_untimed_line_ = 0;
};

void read_csv_totals(CaptureRows& rows, TaskTable& table, std::string_view file) {
  using enum CaptureColumn;
  while (rows.next()) {
    if (rows.text(Core) == "") rows.refuse(Core, "a core type; if the row is a sum of the others, delete it");
    const std::uint32_t count = rows.number(Count).value_or(0);
    if (count == 0) rows.refuse(Count, "a number of tasks");
    TaskRow& task = table.tasks.emplace_back();
    task.name = task.type = label_of_cell(rows.text(Type), table.texts);
    task.core = label_of_cell(rows.text(Core), table.texts);
    task.device = rows.number(Device);
    task.duration_ns = nanoseconds_in(rows, Total);
    table.totals.push_back({count, nanoseconds_in(rows, Min), nanoseconds_in(rows, Max)});
  }
  table.warnings.push_back(
      fmt::format("{} has only totals by type, without communication; for operators, states and a timeline, "
                  "report op_summary or kernel_details",
                  file));
}

}  // namespace

void read_capture_csv(const std::filesystem::path& path, TaskTable& table) {
  CaptureRows rows(path);
  table.kind = rows.header().kind();
  const std::string file = path.filename().string();
  if (rows.header().has_only_totals()) {
    table.has_whole_collectives = false;
    return read_csv_totals(rows, table, file);
  }
  const std::size_t first = table.tasks.size();
  CsvTaskReader(rows, table, file).read();
  if (!rows.header().has_raw_tasks()) return;
  table.has_whole_collectives = false;
  drop_control_tasks(table, first, file);
  set_aside_non_operators(table, first, file);
}

}  // namespace tercel
