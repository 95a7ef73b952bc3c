#include "profile/html/page_data.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "base/text.h"
#include "profile/totals/lanes.h"
#include "profile/write/json.h"

namespace tercel {
namespace {

/// Operators and tasks go as columns of small integers, which a browser parses many times faster than
/// objects.
class PageData {
 public:
  PageData(const ProfileReport& report, JsonWriter& json)
      : report_(report), table_(*report.table), json_(json) {}

  void write() {
    json_.object([&] {
      write_report_overview(report_, json_, [&](std::uint32_t position) { put(position); });
      json_.key("texts").array([&] { write_texts(); });
      json_.key("operators").object([&] { write_operators(); });
      const std::vector<TimelineLane> lanes = arrange_in_lanes(table_.tasks);
      std::vector<std::uint32_t> order;
      for (const TimelineLane& lane : lanes) order.insert(order.end(), lane.tasks.begin(), lane.tasks.end());
      json_.key("timeline").object([&] { write_timeline(lanes, order); });
      write_finding_tasks(order);
      json_.key("steps").array([&] { write_steps(); });
    });
  }

 private:
  void put(std::int64_t value) { json_.integer(value); }
  void put(TextId text) { json_.integer(static_cast<std::int64_t>(text)); }
  void put(ShapeState state) { json_.integer(static_cast<std::int64_t>(state)); }
  void put(const std::string& text) { json_.string(text); }
  template <class Integer>
  void put(const std::optional<Integer>& value) {
    value ? json_.integer(*value) : json_.null();
  }

  template <class Items, class Field>
  void column(std::string_view name, const Items& items, const Field& field) {
    json_.key(name).list(items, [&](const auto& item) { put(std::invoke(field, item)); });
  }

  void write_texts() {
    json_.null();
    for (std::uint32_t id = 1; id < table_.texts.size(); ++id) json_.string(table_.texts[TextId{id}]);
  }

  void write_operators() {
    const std::vector<OperatorRow>& rows = report_.operators;
    column("example", rows, &OperatorRow::example);
    column("tasks", rows, [](const OperatorRow& row) { return row.total.tasks; });
    column("total_ns", rows, [](const OperatorRow& row) { return row.total.ns; });
    column("median_ns", rows, &OperatorRow::median_ns);
    column("min_ns", rows, &OperatorRow::min_ns);
    column("max_ns", rows, &OperatorRow::max_ns);
    column("shapes_varied", rows, &OperatorRow::shapes_varied);
    column("cause", rows, &OperatorRow::cause);
    column("nodes", rows, [](const OperatorRow& row) { return join(row.nodes, "\n"); });

    std::vector<const TaskRow*> examples;
    examples.reserve(rows.size());
    for (const OperatorRow& row : rows) examples.push_back(&table_.tasks[row.example]);
    column("name", examples, &TaskRow::name);
    column("type", examples, &TaskRow::type);
    column("core", examples, &TaskRow::core);
    column("sources", examples, &TaskRow::sources);
    column("state", examples, &TaskRow::state);
    column("blocks", examples, &TaskRow::blocks);
    column("mix_blocks", examples, &TaskRow::mix_blocks);
    write_tensors("input", examples, &TaskRow::inputs);
    write_tensors("output", examples, &TaskRow::outputs);
  }

  void write_tensors(const std::string& side, const std::vector<const TaskRow*>& tasks,
                     TensorTexts TaskRow::* texts) {
    column(side + "_shapes", tasks, [&](const TaskRow* task) { return (task->*texts).shapes; });
    column(side + "_types", tasks, [&](const TaskRow* task) { return (task->*texts).types; });
    column(side + "_formats", tasks, [&](const TaskRow* task) { return (task->*texts).formats; });
  }

  /// `order` has the tasks of all the lanes.
  void write_timeline(const std::vector<TimelineLane>& lanes, const std::vector<std::uint32_t>& order) {
    json_.key("lanes").object([&] {
      column("capture", lanes, [](const TimelineLane& lane) { return lane.device.capture; });
      column("device", lanes, [](const TimelineLane& lane) { return lane.device.number; });
      column("stream", lanes, &TimelineLane::stream);
      column("depth", lanes, [](const TimelineLane& lane) { return static_cast<std::int64_t>(lane.depth); });
      column("tasks", lanes, [](const TimelineLane& lane) { return std::ssize(lane.tasks); });
    });
    json_.key("tasks").object([&] {
      json_.key("gap_ns").array([&] { write_gaps(lanes); });
      column("duration_ns", order, [&](std::uint32_t task) { return table_.tasks[task].duration_ns; });
      column("operator", order, [&](std::uint32_t task) { return report_.operator_of_task[task]; });
      column("core", order, [&](std::uint32_t task) { return table_.tasks[task].core; });
      column("input_shapes", order, [&](std::uint32_t task) { return table_.tasks[task].inputs.shapes; });
    });
  }

  void write_finding_tasks(const std::vector<std::uint32_t>& order) {
    std::vector<std::optional<std::uint32_t>> on_timeline(table_.tasks.size());
    for (std::uint32_t i = 0; i < order.size(); ++i) on_timeline[order[i]] = i;
    json_.key("finding_tasks").objects(report_.findings, [&](const Finding& finding) {
      column("worst", finding.worst_tasks, [&](std::uint32_t task) { return on_timeline[task]; });
      column("after_gaps", finding.gaps, [&](const CitedGap& gap) { return on_timeline[gap.task_after]; });
    });
  }

  /// The time before each task since the last one in its lane ended, or since the first of all started.
  /// Unlike nanoseconds since 1970, these are short, and exact in JavaScript.
  void write_gaps(const std::vector<TimelineLane>& lanes) {
    const auto start_of = [&](std::uint32_t task) { return table_.tasks[task].start_ns.value_or(0); };
    std::int64_t origin = std::numeric_limits<std::int64_t>::max();
    for (const TimelineLane& lane : lanes) origin = std::min(origin, start_of(lane.tasks.front()));
    for (const TimelineLane& lane : lanes) {
      std::int64_t end = origin;
      for (const std::uint32_t task : lane.tasks) {
        put(start_of(task) - end);
        end = start_of(task) + table_.tasks[task].duration_ns.value_or(0);
      }
    }
  }

  void write_steps() {
    for (std::size_t task = 0; table_.run && task < table_.run->steps.size(); ++task) {
      const StepProfile& step = table_.run->steps[task];
      json_.object([&] {
        json_.key("operator").integer(report_.operator_of_task[task]);
        json_.key("kernel").string(step.kernel);
        json_.key("median_us").number(step.median_us);
        json_.key("p10_us").number(step.p10_us);
        json_.key("p90_us").number(step.p90_us);
        json_.key("bytes").integer(step.bytes);
        json_.key("live_bytes").integer(step.live_bytes);
        json_.key("flops");
        put(step.flops);
        json_.key("share_of_peak");
        step.share_of_peak ? json_.number(*step.share_of_peak) : json_.null();
      });
    }
  }

  const ProfileReport& report_;
  const TaskTable& table_;
  JsonWriter& json_;
};

}  // namespace

void write_page_data(const ProfileReport& report, JsonWriter& json) { PageData(report, json).write(); }

}  // namespace tercel
