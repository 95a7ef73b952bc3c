#include "profile/write/trace.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>

#include "base/error.h"
#include "profile/write/columns.h"

namespace tercel {
namespace {

/// Perfetto drops a slice that partly overlaps another on its thread, so a stream gets as many threads as it
/// has tasks at once.
class TraceLanes {
 public:
  /// The lowest lane that is free at `start`, which must not be before that of the last call.
  std::size_t take(std::int64_t start, std::int64_t end) {
    for (; !busy_.empty() && busy_.top().first <= start; busy_.pop()) free_.push(busy_.top().second);
    if (free_.empty()) free_.push(busy_.size());
    const std::size_t lane = free_.top();
    free_.pop();
    busy_.emplace(end, lane);
    return lane;
  }

 private:
  template <class Item>
  using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  LeastFirst<std::pair<std::int64_t, std::size_t>> busy_;
  LeastFirst<std::size_t> free_;
};

struct TracedTask {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::size_t position = 0;

  auto operator<=>(const TracedTask&) const = default;
};

class TraceWriter {
 public:
  TraceWriter(const TaskTable& table, const TextSink& sink) : table_(table), json_(sink) {
    for (std::size_t i = 0; i < table.tasks.size(); ++i) {
      const TaskRow& task = table.tasks[i];
      if (!task.start_ns) continue;
      origin_ = std::min(origin_, *task.start_ns);
      devices_[task.device][task.stream].push_back(
          {*task.start_ns, *task.start_ns + task.duration_ns.value_or(0), i});
    }
  }

  void write() {
    json_.object([&] {
      json_.key("displayTimeUnit").string("ns");
      json_.key("traceEvents").array([&] {
        for (auto& [device, streams] : devices_) {
          process_ = ++last_id_;
          write_name("process_name", process_, table_.run ? table_.title : numbered("Device", device));
          for (auto& [stream, tasks] : streams)
            write_stream(table_.run ? "Steps" : numbered("Stream", stream), tasks);
        }
      });
    });
  }

 private:
  using Number = std::optional<std::uint32_t>;

  static std::string numbered(std::string_view noun, Number number) {
    return number ? fmt::format("{} {}", noun, *number) : fmt::format("{} unknown", noun);
  }

  void write_stream(const std::string& name, std::vector<TracedTask>& tasks) {
    std::sort(tasks.begin(), tasks.end());
    const std::int64_t first_thread = last_id_ + 1;
    TraceLanes lanes;
    for (const TracedTask& task : tasks) {
      const auto lane = static_cast<std::int64_t>(lanes.take(task.start, task.end));
      if (first_thread + lane > last_id_) {
        write_name("thread_name", ++last_id_, lane == 0 ? name : fmt::format("{} (overlap {})", name, lane));
      }
      write_task(task, first_thread + lane);
      if (table_.run) write_live_bytes(task.start, table_.run->steps[task.position].live_bytes);
    }
    if (table_.run) write_live_bytes(tasks.back().end, 0);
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

  /// A task without a duration is an instant.
  void write_task(const TracedTask& traced, std::int64_t thread) {
    const TaskRow& task = table_.tasks[traced.position];
    const std::string_view name = task.name == TextId::Unknown ? "unknown" : table_.texts[task.name];
    write_event(task.duration_ns ? "X" : "i", name, thread, [&] {
      if (task.type != TextId::Unknown) json_.key("cat").string(table_.texts[task.type]);
      json_.key("ts").decimal(traced.start - origin_);
      if (task.duration_ns) json_.key("dur").decimal(*task.duration_ns);
      json_.key("args").object([&] { write_details(traced.position); });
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
  std::map<Number, std::map<Number, std::vector<TracedTask>>> devices_;
  std::int64_t origin_ = INT64_MAX;
  /// Processes and threads are numbered together, as an operating system does.
  std::int64_t last_id_ = 0;
  std::int64_t process_ = 0;
};

}  // namespace

void require_start_times(const TaskTable& table) {
  const auto has_start = [](const TaskRow& task) { return task.start_ns.has_value(); };
  if (std::any_of(table.tasks.begin(), table.tasks.end(), has_start)) return;
  fail(ErrorCode::InvalidArgument,
       "cannot write a trace: {} records no start times; leave the trace out, or give a kernel_details.csv, "
       "an "
       "op_summary CSV or the capture's whole folder",
       table.title);
}

void write_trace(const ProfileReport& report, const TextSink& sink) {
  TraceWriter(*report.table, sink).write();
}

}  // namespace tercel
