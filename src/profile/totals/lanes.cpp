#include "profile/totals/lanes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <utility>

namespace tercel {
namespace {

template <class Item>
using LeastFirstQueue = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

struct TimedTask {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::uint32_t position = 0;
};

/// Puts each task of one stream in the first lane that is free when it starts.
void append_stream_lanes(std::vector<TimedTask>& tasks, TimelineLane empty,
                         std::vector<TimelineLane>& lanes) {
  std::stable_sort(tasks.begin(), tasks.end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
  LeastFirstQueue<std::pair<std::int64_t, std::size_t>> busy_until;
  LeastFirstQueue<std::size_t> idle;
  for (const TimedTask& task : tasks) {
    for (; !busy_until.empty() && busy_until.top().first <= task.start; busy_until.pop()) {
      idle.push(busy_until.top().second);
    }
    if (idle.empty()) {
      idle.push(lanes.size());
      lanes.push_back(empty);
      ++empty.depth;
    }
    lanes[idle.top()].tasks.push_back(task.position);
    busy_until.emplace(task.end, idle.top());
    idle.pop();
  }
}

}  // namespace

std::vector<TimelineLane> arrange_in_lanes(const std::vector<TaskRow>& tasks) {
  std::map<std::pair<CapturedDevice, std::optional<std::uint32_t>>, std::vector<TimedTask>> streams;
  for (std::uint32_t position = 0; position < tasks.size(); ++position) {
    const TaskRow& task = tasks[position];
    if (!task.start_ns || !task.duration_ns) continue;
    streams[{captured_device(task), task.stream}].push_back(
        {*task.start_ns, *task.start_ns + *task.duration_ns, position});
  }
  std::vector<TimelineLane> lanes;
  for (auto& [ids, timed] : streams) append_stream_lanes(timed, {ids.first, ids.second}, lanes);
  return lanes;
}

}  // namespace tercel
