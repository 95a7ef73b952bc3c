#include "profile/write/trace.h"

#include <algorithm>

#include "base/error.h"
#include "profile/totals/lanes.h"
#include "profile/totals/timeline.h"
#include "profile/write/columns.h"

namespace tercel {
namespace {

class TraceWriter {
 public:
  TraceWriter(const TaskTable& table, const TextSink& sink)
      : table_(table), json_(sink), lanes_(arrange_in_lanes(table.tasks)) {
    for (const TimelineLane& lane : lanes_) origin_ = std::min(origin_, span_of(lane.tasks.front()).first);
  }

  void write() {
    json_.object([&] {
      json_.key("displayTimeUnit").string("ns");
      json_.key("traceEvents").array([&] {
        for (std::size_t i = 0; i < lanes_.size(); ++i) {
          if (i == 0 || lanes_[i].device != lanes_[i - 1].device) {
            process_ = ++last_id_;
            write_name("process_name", process_,
                       table_.run ? table_.title : device_name(lanes_[i].device, table_.texts));
          }
          write_lane(lanes_[i], ++last_id_);
        }
      });
    });
  }

 private:
  static std::string numbered(std::string_view noun, std::optional<std::uint32_t> number) {
    return number ? fmt::format("{} {}", noun, *number) : fmt::format("{} unknown", noun);
  }

  /// The start and the duration, which every task in a lane has.
  std::pair<std::int64_t, std::int64_t> span_of(std::uint32_t position) const {
    const TaskRow& task = table_.tasks[position];
    return {task.start_ns.value_or(0), task.duration_ns.value_or(0)};
  }

  /// Perfetto drops a slice that partly overlaps another on its thread, so each lane is a thread.
  void write_lane(const TimelineLane& lane, std::int64_t thread) {
    const std::string stream = table_.run ? "Steps" : numbered("Stream", lane.stream);
    write_name("thread_name", thread,
               lane.depth == 0 ? stream : fmt::format("{} (overlap {})", stream, lane.depth));
    for (const std::uint32_t position : lane.tasks) write_task(position, thread);
    if (!table_.run) return;
    for (const std::uint32_t position : lane.tasks)
      write_live_bytes(span_of(position).first, table_.run->steps[position].live_bytes);
    const auto [start, duration] = span_of(lane.tasks.back());
    write_live_bytes(start + duration, 0);
  }

  void write_event(std::string_view phase, std::string_view name, std::int64_t thread,
                   FunctionRef<void()> rest) {
    json_.object([&] {
      json_.key("ph").string(phase);
      json_.key("name").string(name);
      json_.key("pid").integer(process_);
      json_.key("tid").integer(thread);
      rest();
    });
  }

  void write_name(std::string_view kind, std::int64_t thread, const std::string& name) {
    write_event("M", kind, thread,
                [&] { json_.key("args").object([&] { json_.key("name").string(name); }); });
  }

  void write_live_bytes(std::int64_t time, std::int64_t bytes) {
    write_event("C", "Live memory", process_, [&] {
      json_.key("ts").decimal(time - origin_);
      json_.key("args").object([&] { json_.key("bytes").integer(bytes); });
    });
  }

  void write_task(std::uint32_t position, std::int64_t thread) {
    const TaskRow& task = table_.tasks[position];
    const std::string_view name = task.name == TextId::Unknown ? "unknown" : table_.texts[task.name];
    write_event("X", name, thread, [&] {
      if (task.type != TextId::Unknown) json_.key("cat").string(table_.texts[task.type]);
      json_.key("ts").decimal(span_of(position).first - origin_);
      json_.key("dur").decimal(span_of(position).second);
      json_.key("args").object([&] { write_details(position); });
    });
  }

  void write_details(std::size_t position) {
    const TaskRow& task = table_.tasks[position];
    json_.key("state").string(to_string(task.state));
    if (task.core != TextId::Unknown) json_.key("core").string(table_.texts[task.core]);
    if (task.blocks) json_.key("blocks").integer(*task.blocks);
    if (task.iteration) json_.key("iteration").integer(*task.iteration);
    if (table_.run) json_.key("kernel").string(table_.run->steps[position].kernel);
    for (const auto& [column, value] : tensor_cells(table_, task)) {
      if (!std::holds_alternative<std::monostate>(value)) write_cell(json_, column, value);
    }
  }

  const TaskTable& table_;
  JsonWriter json_;
  std::vector<TimelineLane> lanes_;
  std::int64_t origin_ = INT64_MAX;
  /// Processes and threads are numbered together, as an operating system does.
  std::int64_t last_id_ = 0;
  std::int64_t process_ = 0;
};

}  // namespace

void require_start_times(const TaskTable& table) {
  bool has_start = false;
  for (const TaskRow& task : table.tasks) {
    if (task.start_ns && task.duration_ns) return;
    has_start = has_start || task.start_ns.has_value();
  }
  fail(ErrorCode::InvalidArgument,
       "cannot write a trace: {} records no {}; leave the trace out, or use a source with times, such as the "
       "capture's whole folder",
       table.title, has_start ? "durations" : "start times");
}

void write_trace(const ProfileReport& report, const TextSink& sink) {
  TraceWriter(*report.table, sink).write();
}

}  // namespace tercel
