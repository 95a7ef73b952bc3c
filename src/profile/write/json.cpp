#include "profile/write/json.h"

#include <array>

#include "profile/ascend/dbg_json.h"
#include "profile/write/columns.h"

namespace tercel {
namespace {

class ReportJson {
 public:
  ReportJson(const ProfileReport& report, JsonWriter& json,
             FunctionRef<void(std::uint32_t)> refer_to_operator)
      : report_(report), table_(*report.table), json_(json), refer_to_operator_(refer_to_operator) {}

  /// Makes `tasks` and `states` count the rows read, although a row of sums stands for many tasks of unknown
  /// state.
  void count_rows_as_tasks() { extra_tasks_ = report_.total.tasks - std::ssize(table_.tasks); }

  void write_overview() {
    write_source();
    write_total({report_.total.tasks - extra_tasks_, report_.total.ns});
    write_time("elapsed_us", report_.elapsed_ns);
    write_time("busy_us", report_.busy_ns);
    write_states();
    write_groups("types", report_.types);
    write_groups("cores", report_.cores);
    json_.key("findings").objects(report_.findings, [&](const Finding& finding) { write_members(finding); });
    write_if_there("model", report_.model);
    write_if_there("comparison", report_.comparison);
    write_if_there("run", table_.run);
    write_cell(json_, "warnings", std::span(report_.warnings));
  }

 private:
  void write_time(std::string_view key, std::optional<std::int64_t> ns) {
    write_cell(json_, key, time_cell(ns));
  }

  void write_total(const TaskTotal& total) {
    json_.key("tasks").integer(total.tasks);
    write_time("total_us", total.ns);
  }

  void write_source() {
    json_.key("source").object([&] {
      json_.key("kind").string(table_.kind);
      json_.key("title").string(table_.title);
      write_cell(json_, "files", std::span(table_.files));
    });
  }

  void write_states() {
    const TaskTotal unknown{report_.unknown_tasks.tasks - extra_tasks_, report_.unknown_tasks.ns};
    const std::array states{std::pair{"static", report_.static_tasks},
                            std::pair{"dynamic", report_.dynamic_tasks}, std::pair{"unknown", unknown}};
    json_.key("states").object([&] {
      for (const auto& [state, total] : states) json_.key(state).integer(total.tasks);
    });
    json_.key("state_us").object([&] {
      for (const auto& [state, total] : states) write_time(state, total.ns);
    });
  }

  void write_groups(std::string_view key, const std::vector<LabelledTotal>& groups) {
    json_.key(key).objects(groups, [&](const LabelledTotal& group) {
      write_cell(json_, "name", text_cell(table_, group.label));
      write_total(group.total);
    });
  }

  template <class Part>
  void write_if_there(std::string_view key, const std::optional<Part>& part) {
    json_.key(key);
    part ? json_.object([&] { write_members(*part); }) : json_.null();
  }

  void write_members(const Finding& finding) {
    json_.key("kind").string(finding.kind);
    json_.key("title").string(finding.title);
    write_time("at_stake_us", finding.at_stake_ns);
    write_cell(json_, "evidence", std::span(finding.evidence));
    json_.key("next_step").string(finding.next_step);
    json_.key("operators").list(finding.operators, refer_to_operator_);
    json_.key("gaps").objects(finding.gaps, [&](const CitedGap& gap) {
      write_cell(json_, "device", gap.device ? ReportCell(std::int64_t{*gap.device}) : ReportCell());
      write_time("start_us", gap.start_ns);
      write_time("duration_us", gap.ns);
    });
  }

  void write_members(const ModelMatch& match) {
    json_.key("matched").integer(match.matched);
    json_.key("tercel_options").string(match.tercel_options);
    json_.key("atc_options").string(match.atc_options);
  }

  void write_members(const ProfileComparison& comparison) {
    json_.key("title").string(comparison.before_title);
    write_cell(json_, "before_path", cell_unless_empty(comparison.before_path));
    write_cell(json_, "after_path", cell_unless_empty(table_.path));
    write_total(comparison.before);
    json_.key("after_tasks").integer(comparison.after.tasks);
    write_time("after_us", comparison.after.ns);
    json_.key("types").objects(comparison.types, [&](const TypeChange& change) {
      write_cell(json_, "name", cell_unless_empty(change.type));
      write_sides(change.before, change.after);
    });
    json_.key("unchanged").integer(comparison.unchanged);
    json_.key("changes").objects(comparison.changes, [&](const OperatorChange& change) {
      json_.key("kind").string(change_word(change.kind));
      write_cell(json_, "name", cell_unless_empty(change.name));
      write_cell(json_, "type", cell_unless_empty(change.type));
      write_sides(change.before, change.after);
      write_cell(json_, "nodes", std::span(change.nodes));
    });
  }

  void write_sides(const TaskTotal& before, const TaskTotal& after) {
    write_time("before_us", before.ns);
    write_time("after_us", after.ns);
    json_.key("before_tasks").integer(before.tasks);
    json_.key("after_tasks").integer(after.tasks);
  }

  void write_members(const RunProfile& run) {
    json_.key("threads").integer(run.threads);
    json_.key("runs").integer(run.runs);
    write_cell(json_, "median_us", rounded_cell(run.median_us));
    write_cell(json_, "peak_gflops", rounded_cell(run.peak_gflops));
    write_cell(json_, "peak_gbytes_per_second", rounded_cell(run.peak_gbytes_per_second));
  }

  const ProfileReport& report_;
  const TaskTable& table_;
  JsonWriter& json_;
  FunctionRef<void(std::uint32_t)> refer_to_operator_;
  std::int64_t extra_tasks_ = 0;
};

}  // namespace

std::string_view change_word(OperatorChange::Kind kind) {
  constexpr std::array kWords{"slower", "faster", "appeared", "went"};
  return kWords.at(static_cast<std::size_t>(kind));
}

void write_report_overview(const ProfileReport& report, JsonWriter& json,
                           FunctionRef<void(std::uint32_t)> refer_to_operator) {
  ReportJson(report, json, refer_to_operator).write_overview();
}

void write_report_json(const ProfileReport& report, const TextSink& sink) {
  const TaskTable& table = *report.table;
  JsonWriter json(sink);
  json.object([&] {
    const auto write_name = [&](std::uint32_t position) {
      const TextId name = table.tasks[report.operators[position].example].name;
      name == TextId::Unknown ? json.null() : json.string(table.texts[name]);
    };
    ReportJson overview(report, json, write_name);
    overview.count_rows_as_tasks();
    overview.write_overview();
    json.key("operators").objects(report.operators, [&](const OperatorRow& row) {
      for (const auto& [column, value] : operator_cells(table, row)) write_cell(json, column, value);
    });
    json.key("dbg").list(table.dbg_files, [&](const auto& file) { write_json(*file, json); });
  });
}

}  // namespace tercel
