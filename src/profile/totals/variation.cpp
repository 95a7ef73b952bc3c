#include "profile/totals/variation.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

constexpr int64_t kUnmarked = -1;

/// Splits `items` where `key` changes.
template <class T>
std::vector<std::span<const T>> runs_of_equal(std::span<const T> items, int64_t T::* key) {
  std::vector<std::span<const T>> runs;
  for (size_t first = 0, end = 1; end <= items.size(); ++end) {
    if (end < items.size() && items[end].*key == items[first].*key) continue;
    runs.push_back(items.subspan(first, end - first));
    first = end;
  }
  return runs;
}

bool shows_real_shapes(const TaskRow& task, const TextPool& texts) {
  return task.inputs.shapes != TextId::Unknown && texts[task.inputs.shapes].find('-') == std::string::npos;
}

}  // namespace

VariationJudge::VariationJudge(const TaskTable& table) : table_(table), eager_(has_eager_kernels(table)) {}

std::optional<bool> VariationJudge::varied(std::span<const uint32_t> tasks) {
  const TaskRow& first = table_.tasks[tasks.front()];
  const std::optional<bool> undecided =
      first.state == ShapeState::Static ? std::optional(false) : std::nullopt;
  if (tasks.size() == 1) return undecided;

  calls_.clear();
  for (const uint32_t position : tasks) {
    const TaskRow& task = table_.tasks[position];
    if (!shows_real_shapes(task, table_.texts)) continue;
    const uint64_t shapes =
        static_cast<uint64_t>(task.inputs.shapes) << 32 | static_cast<uint64_t>(task.outputs.shapes);
    const int64_t device = static_cast<int64_t>(task.capture) << 32 | task.device.value_or(0);
    calls_.push_back(
        {device, task.iteration ? *task.iteration : kUnmarked, task.iteration ? 0 : position, shapes});
  }
  std::sort(calls_.begin(), calls_.end());

  const bool is_one_node = !eager_ && first.name != first.type;
  std::optional<bool> verdict;
  for (const std::span<const Call> calls : runs_of_equal<Call>(calls_, &Call::device)) {
    const auto differs = [&](const Call& call) { return call.shapes != calls.front().shapes; };
    std::optional<bool> here;
    if (calls.back().iteration != kUnmarked) {
      here = across_iterations(calls);
    } else if (is_one_node && std::any_of(calls.begin(), calls.end(), differs)) {
      here = true;
    } else if (repeats(calls)) {
      here = false;
    }
    verdict = std::max(verdict, here);
  }
  return verdict ? verdict : undecided;
}

/// An iteration that only lacks some calls of the fullest one shows nothing: the capture may have cut it.
std::optional<bool> VariationJudge::across_iterations(std::span<const Call> calls) {
  std::vector<std::span<const Call>> iterations = runs_of_equal(calls, &Call::iteration);
  if (calls.front().iteration == kUnmarked) iterations.erase(iterations.begin());
  const auto fewer = [](std::span<const Call> a, std::span<const Call> b) { return a.size() < b.size(); };
  const std::span<const Call> fullest = *std::max_element(iterations.begin(), iterations.end(), fewer);
  const auto by_shapes = [](const Call& a, const Call& b) { return a.shapes < b.shapes; };
  const bool has_one_shape = fullest.front().shapes == fullest.back().shapes;
  std::optional<bool> verdict;
  for (const std::span<const Call> other : iterations) {
    if (other.data() == fullest.data()) continue;
    auto unused = fullest.begin();
    for (const Call& call : other) {
      unused = std::lower_bound(unused, fullest.end(), call, by_shapes);
      if (unused == fullest.end() || unused->shapes != call.shapes) return true;
      ++unused;
    }
    if (has_one_shape || other.size() == fullest.size()) verdict = false;
  }
  return verdict;
}

/// Whether the shapes go through one cycle at least twice, by the prefix function of Knuth, Morris and Pratt.
bool VariationJudge::repeats(std::span<const Call> calls) {
  std::vector<size_t> border(calls.size());
  for (size_t i = 1; i < calls.size(); ++i) {
    size_t length = border[i - 1];
    while (length > 0 && calls[i].shapes != calls[length].shapes) length = border[length - 1];
    border[i] = length + (calls[i].shapes == calls[length].shapes ? 1 : 0);
  }
  return 2 * border.back() >= calls.size();
}

}  // namespace tercel
