#include "profile/ascend/capture_join.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "base/error.h"
#include "base/mapped_file.h"
#include "profile/ascend/exact_decimal.h"

namespace tercel {
namespace {

/// Some versions write numbers as strings.
std::optional<std::uint32_t> device_info_number(const nlohmann::json& device, const char* key) {
  const auto found = device.find(key);
  if (found == device.end() || !found->is_primitive()) return std::nullopt;
  const auto number =
      parse_exact_decimal(found->is_string() ? found->get<std::string>() : found->dump(), '.', 0);
  if (!number || number->value < 0 || number->value > UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(number->value);
}

/// For a capture that shares tasks with another, that other one, whose id is lower.
using CopiedCaptures = std::map<TextId, TextId>;

std::size_t remove_repeated_tasks(std::vector<TaskRow>& tasks, std::span<const std::size_t> file_ends,
                                  CopiedCaptures& copies) {
  if (file_ends.size() < 2) return 0;
  const auto identity = [&](std::size_t i) {
    return std::tie(tasks[i].start_ns, tasks[i].duration_ns, tasks[i].name);
  };
  // A row that names no device or stream comes after those that do, and may be a copy of them.
  const auto place = [&](std::size_t i) {
    return std::tuple(tasks[i].device.value_or(UINT32_MAX), tasks[i].stream.value_or(UINT32_MAX), i);
  };
  const auto may_be_same = [](auto a, auto b) { return !a || !b || a == b; };
  const auto file_of = [&](std::size_t i) { return std::upper_bound(file_ends.begin(), file_ends.end(), i); };
  std::vector<std::size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return identity(a) != identity(b) ? identity(a) < identity(b) : place(a) < place(b);
  });

  std::vector<bool> is_repeat(tasks.size());
  std::optional<std::size_t> kept;
  for (const std::size_t i : order) {
    is_repeat[i] = kept && tasks[i].start_ns && identity(i) == identity(*kept) &&
                   file_of(i) != file_of(*kept) && may_be_same(tasks[i].device, tasks[*kept].device) &&
                   may_be_same(tasks[i].stream, tasks[*kept].stream);
    if (!is_repeat[i]) {
      kept = i;
    } else if (kept && tasks[i].capture != tasks[*kept].capture) {
      copies.emplace(std::max(tasks[i].capture, tasks[*kept].capture),
                     std::min(tasks[i].capture, tasks[*kept].capture));
    }
  }
  std::size_t size = 0;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (!is_repeat[i]) tasks[size++] = tasks[i];
  }
  tasks.resize(size);
  return order.size() - size;
}

bool devices_tell_captures_apart(const std::vector<TaskRow>& tasks) {
  std::map<std::optional<std::uint32_t>, TextId> owners;
  bool has_several = false;
  for (const TaskRow& task : tasks) {
    if (owners.try_emplace(task.device, task.capture).first->second != task.capture) return false;
    has_several = has_several || task.capture != tasks.front().capture;
  }
  return !has_several || !owners.contains(std::nullopt);
}

}  // namespace

bool complete_by_name(std::span<TaskRow> tasks, TextPool& texts, const TaskTable& described) {
  struct Facts {
    bool is_static = false;
    bool is_dynamic = false;
    TextId sources = TextId::Unknown;
  };
  std::unordered_map<TextId, Facts> by_name;
  for (const TaskRow& row : described.tasks) {
    if (row.name == TextId::Unknown) continue;
    Facts& facts = by_name[texts.add(described.texts[row.name])];
    facts.is_static = facts.is_static || row.state == ShapeState::Static;
    facts.is_dynamic = facts.is_dynamic || row.state == ShapeState::Dynamic;
    if (row.sources != TextId::Unknown) facts.sources = texts.add(described.texts[row.sources]);
  }
  bool has_gained = false;
  for (TaskRow& task : tasks) {
    const auto found = by_name.find(task.name);
    if (found == by_name.end()) continue;
    const Facts& facts = found->second;
    if (task.state == ShapeState::Unknown && facts.is_static != facts.is_dynamic) {
      task.state = facts.is_static ? ShapeState::Static : ShapeState::Dynamic;
      has_gained = true;
    }
    if (task.sources == TextId::Unknown && facts.sources != TextId::Unknown) {
      task.sources = facts.sources;
      has_gained = true;
    }
  }
  return has_gained;
}

std::size_t join_captures(TaskTable& table, std::span<const std::size_t> task_ends,
                          std::span<const std::size_t> communication_ends) {
  CopiedCaptures copies;
  const std::size_t repeats = remove_repeated_tasks(table.tasks, task_ends, copies);
  remove_repeated_tasks(table.communication, communication_ends, copies);
  const auto relabel = [&](const auto& label_of) {
    for (std::vector<TaskRow>* rows : {&table.tasks, &table.communication, &table.uncounted}) {
      for (TaskRow& task : *rows) task.capture = label_of(task.capture);
    }
  };
  relabel([&](TextId capture) {
    while (copies.contains(capture)) capture = copies.at(capture);
    return capture;
  });
  if (devices_tell_captures_apart(table.tasks)) relabel([](TextId) { return TextId::Unknown; });
  return repeats;
}

std::vector<NpuDevice> read_device_info(const std::filesystem::path& path) {
  const SharedBytes file = read_whole_file(path);
  const nlohmann::json info = nlohmann::json::parse(as_text(file.bytes), nullptr, false);
  if (!info.is_object()) fail(ErrorCode::InvalidArgument, "{} is not a JSON object", path.string());
  std::vector<NpuDevice> devices;
  const auto list = info.find("DeviceInfo");
  if (list == info.end() || !list->is_array()) return devices;
  for (const nlohmann::json& entry : *list) {
    NpuDevice& device = devices.emplace_back();
    device.id = device_info_number(entry, "id");
    if (const auto cores = device_info_number(entry, "ai_core_num"); cores != 0U) device.cube_cores = cores;
    device.vector_cores = device_info_number(entry, "aiv_num");
  }
  return devices;
}

void merge_devices(std::vector<NpuDevice>& devices) {
  std::map<std::optional<std::uint32_t>, NpuDevice> by_id;
  for (const NpuDevice& device : devices) {
    NpuDevice& merged = by_id.try_emplace(device.id, device).first->second;
    if (merged.name.empty()) merged.name = device.name;
    if (!merged.cube_cores) merged.cube_cores = device.cube_cores;
    if (!merged.vector_cores) merged.vector_cores = device.vector_cores;
  }
  devices.clear();
  for (const auto& entry : by_id) devices.push_back(entry.second);
}

}  // namespace tercel
