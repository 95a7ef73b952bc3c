#include "cli/common/report_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/table.h"
#include "profile/join/shell_word.h"
#include "profile/write/json.h"

namespace tercel {
namespace {

using RecordedTime = std::optional<std::int64_t>;

constexpr const char* kNotRecorded = "unknown";
constexpr std::size_t kShownGroups = 10;
constexpr std::size_t kShownOperators = 15;
/// Narrower terminals get fewer columns, to leave room for the names.
constexpr std::size_t kWideTerminal = 110;

std::string recorded_time_text(RecordedTime ns) {
  if (!ns) return kNotRecorded;
  return *ns == 0 ? "0" : nanoseconds_text(*ns);
}

std::string part_text(RecordedTime part, RecordedTime whole) {
  return part && whole && *whole != 0 ? share_text(*part, *whole) : "";
}

std::string time_change_text(RecordedTime before, RecordedTime after) {
  if (!before || !after) return kNotRecorded;
  const std::string_view sign = *after > *before ? "+" : *after < *before ? "-" : "";
  return fmt::format("{}{}", sign, recorded_time_text(std::abs(*after - *before)));
}

/// No tasks take no time, even where times are not recorded.
RecordedTime time_of_tasks(const TaskTotal& total) { return total.tasks == 0 ? 0 : total.ns; }

/// Fused operators have names of hundreds of letters, and a pipe has no width that would cut them.
std::string name_cell_text(std::string_view name) {
  constexpr std::size_t kLongest = 72;
  return name.empty() ? kNotRecorded : shortened(printable(name), kLongest);
}

std::string grouped_count(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped_number(count), noun, count == 1 ? "" : "s");
}

/// "before.db (model.onnx)"
std::string profile_label(const std::string& path, const std::string& title) {
  return path.find(title) == std::string::npos ? fmt::format("{} ({})", path, title) : path;
}

/// `cells`, and then the times, their difference and the counts.
std::vector<std::string> cells_of_change(std::vector<std::string> cells, const TaskTotal& before,
                                         const TaskTotal& after) {
  for (const TaskTotal& total : {before, after})
    cells.push_back(total.tasks == 0 ? "" : recorded_time_text(total.ns));
  cells.push_back(time_change_text(time_of_tasks(before), time_of_tasks(after)));
  cells.push_back(fmt::format("{} to {}", grouped_number(before.tasks), grouped_number(after.tasks)));
  return cells;
}

template <class Row>
std::span<const Row> first_rows(const std::vector<Row>& rows, std::size_t most) {
  // A line that stands for one row would save nothing.
  return std::span(rows).first(rows.size() <= most + 1 ? rows.size() : most);
}

void print_rows_left_out(std::size_t count, std::string_view remedy) {
  if (count == 0) return;
  const std::string more = grouped_number(static_cast<std::int64_t>(count));
  print_line(styled(fmt::format("  and {} more; {}", more, remedy), Style::Dim));
}

class ReportPrinter {
 public:
  explicit ReportPrinter(const ProfileReport& report)
      : report_(report), table_(*report.table), task_noun_(table_.run ? "step" : "task") {}

  void print_summary() const {
    print_heading(table_.title == table_.kind ? table_.title
                                              : fmt::format("{} ({})", table_.title, table_.kind));
    Table summary({{}, number_column(), {}});
    table_.run ? add_run_summary(summary, *table_.run) : add_capture_summary(summary);
    summary.print();
  }

  void print_states() const {
    print_heading("Static and dynamic shapes");
    Table states({{},
                  number_column(task_noun_ + "s"),
                  number_column("share"),
                  number_column("time"),
                  number_column("share")});
    const auto add = [&](std::string state, const TaskTotal& total) {
      states.add_row({std::move(state), grouped_number(total.tasks),
                      part_text(total.tasks, report_.total.tasks), recorded_time_text(time_of_tasks(total)),
                      part_text(time_of_tasks(total), report_.total.ns)});
    };
    if (report_.unknown_tasks.tasks < report_.total.tasks) {
      add("static", report_.static_tasks);
      add("dynamic", report_.dynamic_tasks);
    }
    if (report_.unknown_tasks.tasks > 0) add(kNotRecorded, report_.unknown_tasks);
    states.print();
  }

  void print_findings() const {
    print_heading("Findings");
    if (report_.findings.empty()) print_line("  none in what this profile records");
    int number = 0;
    for (const Finding& finding : report_.findings) {
      if (number > 0) print_line();
      print_wrapped(fmt::format("{}. {}", ++number, finding.title), 2);
      print_wrapped("At stake: " + recorded_time_text(finding.at_stake_ns), 5);
      for (const std::string& evidence : finding.evidence) print_wrapped("- " + evidence, 5);
      print_wrapped("Next: " + finding.next_step, 5);
    }
  }

  void print_groups(const std::string& noun, const std::vector<LabelledTotal>& groups) const {
    print_heading(heading_by(noun));
    Table table({{noun}, number_column(task_noun_ + "s"), number_column("time"), number_column("share")});
    const auto shown = first_rows(groups, kShownGroups);
    for (const auto& [label, total] : shown) {
      table.add_row({name_of(label), grouped_number(total.tasks), recorded_time_text(total.ns),
                     part_text(total.ns, report_.total.ns)});
    }
    table.print();
    print_rows_left_out(groups.size() - shown.size(), "--json and --html have them all");
  }

  void print_operators() const {
    print_heading(heading_by(table_.run ? "step" : "operator"));
    const auto shown = first_rows(report_.operators, kShownOperators);
    (table_.run ? step_table(shown, *table_.run) : operator_table(shown)).print();
    print_rows_left_out(report_.operators.size() - shown.size(), "--csv, --json and --html have them all");
  }

  void print_model(const ModelMatch& match, const std::string& path) const {
    print_heading("Model");
    print_wrapped(fmt::format("Found {} of the profile's {} in the model.", grouped_number(match.matched),
                              grouped_count(std::ssize(report_.operators), table_.run ? "step" : "operator")),
                  2);
    if (match.tercel_options.empty()) return;
    // Never wrapped or shortened, so that they can be copied.
    print_wrapped("To pin the dimensions behind the dynamic ones, at the sizes that were profiled:", 2);
    print_line(printable(
        fmt::format("    tercel convert {} pinned.onnx {}", shell_word(path), match.tercel_options)));
    print_wrapped("Or give Ascend's atc:", 2);
    print_line("    " + printable(match.atc_options));
  }

  void print_comparison(const ProfileComparison& comparison) const {
    print_heading("Against " + comparison.before_title);
    Table sides({{}, {}, number_column(task_noun_ + "s"), number_column("summed")});
    const auto add = [&](std::string side, const std::string& path, const std::string& title,
                         const TaskTotal& total) {
      sides.add_row({std::move(side), profile_label(path, title), grouped_number(total.tasks),
                     recorded_time_text(time_of_tasks(total))});
    };
    add("before", comparison.before_path, comparison.before_title, comparison.before);
    add("after", table_.path, table_.title, comparison.after);
    sides.add_row({"change", "", "",
                   time_change_text(time_of_tasks(comparison.before), time_of_tasks(comparison.after))});
    sides.print();
    if (!comparison.types.empty() && !comparison.by_type) print_type_changes(comparison.types);
    print_changes(comparison);
  }

 private:
  std::string name_of(TextId id) const { return name_cell_text(table_.texts[id]); }
  std::string heading_by(std::string_view noun) const {
    return fmt::format("{} by {}", report_.total.ns ? "Time" : "Tasks", noun);
  }

  /// `columns`, and then those of `cells_of_change`.
  Table change_table(std::vector<Table::Column> columns) const {
    columns.insert(columns.end(), {number_column("before"), number_column("after"), number_column("change"),
                                   number_column(task_noun_ + "s")});
    return Table(std::move(columns));
  }

  void print_type_changes(const std::vector<TypeChange>& types) const {
    print_heading("Change by type");
    Table table = change_table({{"type"}});
    const auto shown = first_rows(types, kShownGroups);
    for (const auto& [type, before, after] : shown)
      table.add_row(cells_of_change({name_cell_text(type)}, before, after));
    table.print();
    print_rows_left_out(types.size() - shown.size(), "--json and --html have them all");
  }

  void print_changes(const ProfileComparison& comparison) const {
    const std::string noun = comparison.by_type ? "type" : "operator";
    print_heading("Change by " + noun);
    Table table = change_table({{}, {"name"}, {"type"}});
    const auto shown = first_rows(comparison.changes, kShownOperators);
    for (const OperatorChange& change : shown) {
      table.add_row(cells_of_change(
          {std::string(change_word(change.kind)), name_cell_text(change.name), name_cell_text(change.type)},
          change.before, change.after));
    }
    if (!shown.empty()) table.print();
    print_rows_left_out(comparison.changes.size() - shown.size(), "--json and --html have them all");
    print_wrapped(grouped_count(comparison.unchanged, noun) + " unchanged", 2);
  }

  void add_capture_summary(Table& summary) const {
    const auto add_time = [&](std::string name, RecordedTime ns, const std::string& meaning) {
      summary.add_row({std::move(name), recorded_time_text(ns), ns ? meaning : ""});
    };
    summary.add_row({"tasks", grouped_number(report_.total.tasks),
                     table_.totals.empty()
                         ? "of " + grouped_count(std::ssize(report_.operators), "operator")
                         : "summed up in " + grouped_count(std::ssize(table_.totals), "row")});
    add_time("summed", report_.total.ns, "the tasks' durations added up");
    add_time("elapsed", report_.elapsed_ns, "from the first start to the last end");
    if (const std::string busy = part_text(report_.busy_ns, report_.elapsed_ns); !busy.empty())
      add_time("busy", report_.busy_ns, fmt::format("some task ran in {} of the elapsed time", busy));
    if (table_.files.size() > 1)
      summary.add_row({"files", grouped_number(std::ssize(table_.files)), "--json lists them"});
  }

  void add_run_summary(Table& summary, const RunProfile& run) const {
    std::int64_t live_bytes = 0;
    for (const StepProfile& step : run.steps) live_bytes = std::max(live_bytes, step.live_bytes);
    summary.add_row({"steps", grouped_number(report_.total.tasks)});
    summary.add_row(
        {"summed", recorded_time_text(time_of_tasks(report_.total)), "the steps' medians added up"});
    summary.add_row(
        {"elapsed", duration_text(run.median_us / 1e6), "the median of " + grouped_count(run.runs, "run")});
    summary.add_row({"memory", bytes_text(live_bytes), "the most that intermediate tensors take at once"});
    summary.add_row({"threads", std::to_string(run.threads),
                     fmt::format("with peaks of {:.1f} GFLOP/s and {:.1f} GB/s", run.peak_gflops,
                                 run.peak_gbytes_per_second)});
  }

  Table operator_table(std::span<const OperatorRow> rows) const {
    const bool wide = output_width() >= kWideTerminal;
    std::vector<Table::Column> columns{
        {"name"}, {"type"}, {"state"}, number_column("tasks"), number_column("time"), number_column("share")};
    if (wide) columns.insert(columns.end(), {number_column("median"), {"core"}});
    Table table(std::move(columns));
    for (const OperatorRow& row : rows) {
      const TaskRow& task = table_.tasks[row.example];
      table.add_row({name_of(task.name), name_of(task.type), std::string(to_string(task.state)),
                     grouped_number(row.total.tasks), recorded_time_text(row.total.ns),
                     part_text(row.total.ns, report_.total.ns), recorded_time_text(row.median_ns),
                     name_of(task.core)});
    }
    return table;
  }

  Table step_table(std::span<const OperatorRow> rows, const RunProfile& run) const {
    const bool wide = output_width() >= kWideTerminal;
    std::vector<Table::Column> columns{{"name"},
                                       {"type"},
                                       {"kernel"},
                                       number_column("median"),
                                       number_column("share"),
                                       number_column("of peak")};
    if (wide) columns.insert(columns.end(), {number_column("spread"), number_column("FLOPs"), {"state"}});
    Table table(std::move(columns));
    for (const OperatorRow& row : rows) {
      const StepProfile& step = run.steps[row.example];
      table.add_row({name_cell_text(step.name), name_cell_text(step.type), name_cell_text(step.kernel),
                     recorded_time_text(row.total.ns), part_text(row.total.ns, report_.total.ns),
                     step.share_of_peak ? fmt::format("{:.0f}%", 100 * *step.share_of_peak) : kNotRecorded,
                     duration_text((step.p90_us - step.p10_us) / 1e6),
                     step.flops ? scaled_number(*step.flops) : kNotRecorded,
                     std::string(to_string(table_.tasks[row.example].state))});
    }
    return table;
  }

  const ProfileReport& report_;
  const TaskTable& table_;
  std::string task_noun_;
};

}  // namespace

void print_report(const ProfileReport& report, const std::string& model_path) {
  const ReportPrinter printer(report);
  printer.print_summary();
  if (report.total.tasks > 0) {
    printer.print_states();
    printer.print_findings();
    if (!report.table->run) printer.print_groups("core", report.cores);
    printer.print_groups("type", report.types);
    printer.print_operators();
  }
  if (report.model) printer.print_model(*report.model, model_path);
  if (report.comparison) printer.print_comparison(*report.comparison);
}

}  // namespace tercel
