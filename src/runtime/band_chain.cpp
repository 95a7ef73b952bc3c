#include "runtime/band_chain.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/cache_size.h"
#include "base/work.h"

namespace tercel {

struct BandChain::LineRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

namespace {

constexpr size_t kMostStages = 4;
/// Each thread computes again the lines that its first window shares with its neighbour's last.
constexpr int64_t kFewestLinesPerThread = 6;

}  // namespace

BandChain::LineRange BandChain::reach_of(const kernels::WindowAxis& axis, LineRange output) {
  return {axis.position(output.begin, 0), axis.position(output.end - 1, axis.kernel - 1) + 1};
}

/// The lines in the buffers of one thread. They outlast a piece of a parallel loop, because the thread's next
/// piece usually follows on.
struct alignas(kAlignment) BandChain::HeldLines {
  int64_t image = -1;
  std::array<LineRange, kMostStages> lines{};
};

/// One thread's work.
class BandChain::Runner {
 public:
  Runner(const BandChain& chain, RunContext& context, uint8_t* memory, HeldLines& held)
      : chain_(chain), context_(context), memory_(memory), held_(held) {}

  /// `lines` are counted through all images.
  void run(LineRange lines, uint8_t* output) {
    const BandTask& last = chain_.stages_.back().task;
    const int64_t height = last.vertical.output;
    for (int64_t line = lines.begin; line < lines.end;) {
      if (line / height != held_.image) held_ = {.image = line / height};
      const int64_t first = line % height;
      const int64_t left = std::min(lines.end - line, height - first);
      const int64_t count = ceil_div(left, ceil_div(left, chain_.band_lines_));
      compute(chain_.stages_.size() - 1, {first, first + count}, output + line * last.output_line);
      line += count;
    }
  }

 private:
  void compute(size_t position, LineRange lines, uint8_t* y) {
    const Stage& stage = chain_.stages_[position];
    const BandTask& task = stage.task;
    const RunContext context = context_.for_step(*stage.step);
    const kernels::WindowAxis vertical = task.vertical.part(lines.begin, lines.end);
    const int64_t first = task.vertical.first_input(lines.begin);
    const uint8_t* x = position > 0
                           ? provide(position - 1, {first, first + vertical.input})
                           : context.bytes(0) + held_.image * task.input_image + first * task.input_line;
    task.compute(context, {.vertical = vertical,
                           .x = x,
                           .y = y,
                           .first_line = held_.image * task.vertical.output + lines.begin,
                           .scratch = memory_ + chain_.scratch_});
  }

  /// Puts these lines of a stage's result at the start of its buffer, reusing those that it holds.
  const uint8_t* provide(size_t position, LineRange wanted) {
    const Stage& stage = chain_.stages_[position];
    const int64_t line = stage.task.output_line;
    uint8_t* buffer = memory_ + stage.buffer;
    LineRange& held = held_.lines[position];
    const bool overlaps = held.begin <= wanted.begin && wanted.begin < held.end;
    const int64_t kept = overlaps ? std::min(held.end, wanted.end) - wanted.begin : 0;
    if (overlaps) std::memmove(buffer, buffer + (wanted.begin - held.begin) * line, kept * line);
    if (kept < wanted.size()) compute(position, {wanted.begin + kept, wanted.end}, buffer + kept * line);
    held = wanted;
    return buffer;
  }

  const BandChain& chain_;
  RunContext& context_;
  uint8_t* memory_;
  HeldLines& held_;
};

bool BandChain::is_large(int64_t bytes) { return bytes > level2_cache_bytes() / 4; }

void BandChain::lay_out(int64_t lines) {
  band_lines_ = lines;
  scratch_ = 0;
  int64_t most_scratch = 0;
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const BandTask& task = stage->task;
    if (stage != stages_.rbegin()) {
      stage->buffer = scratch_;
      scratch_ += round_up(std::min(lines, task.vertical.output) * task.output_line, kCacheLineBytes);
    }
    lines = reach_of(task.vertical, {0, std::min(lines, task.vertical.output)}).size();
    most_scratch = std::max(most_scratch, checked_add(task.scratch, checked_mul(lines, task.scratch_line)));
  }
  thread_bytes_ = checked_add(scratch_, round_up(most_scratch, kCacheLineBytes));
}

double BandChain::line_cost() const {
  double image_cost = 0;
  for (const Stage& stage : stages_) image_cost += work_of(stage.task.vertical.output, stage.task.line_cost);
  return image_cost / work_of(stages_.back().task.vertical.output);
}

bool BandChain::extend(const Step& step, BandTask task, int threads) {
  const auto image_bytes = [](const BandTask& each) { return each.vertical.output * each.output_line; };
  const auto always_reads_lines = [](const BandTask& each) {
    const kernels::WindowAxis& axis = each.vertical;
    return axis.input > 0 && reach_of(axis, {0, 1}).end > 0 && axis.position(axis.output - 1, 0) < axis.input;
  };
  const BandTask& before = stages_.back().task;
  // A step that reads planes may cut the same tensor into other lines.
  if (task.input_line != before.output_line || task.vertical.input != before.vertical.output) return false;
  int64_t weights = task.weights;
  for (const Stage& stage : stages_) weights += stage.task.weights;
  // Where the tensors grow again is the cheapest place to end one chain and start the next.
  if (stages_.size() == kMostStages || image_bytes(task) > image_bytes(before) ||
      !always_reads_lines(before) || !always_reads_lines(task) || weights > level2_cache_bytes() / 2 ||
      task.images * task.vertical.output < kFewestLinesPerThread * threads) {
    return false;
  }

  BandChain longer = *this;
  const int64_t height = task.vertical.output;
  longer.stages_.push_back({&step, std::move(task)});
  longer.lay_out(1);
  if (longer.thread_bytes_ > level2_cache_bytes() || is_long_work(longer.line_cost())) return false;
  int64_t lines = 1;
  for (; lines < height; ++lines) {
    longer.lay_out(lines + 1);
    if (longer.thread_bytes_ > level2_cache_bytes() / 2) break;
  }
  longer.lay_out(lines);
  *this = std::move(longer);
  return true;
}

Task BandChain::task() const {
  // Only a large tensor is chained, so there is always enough work to share.
  const int64_t cost = std::max(static_cast<int64_t>(line_cost()), level2_cache_bytes());
  return Task("bands", [chain = *this, cost](RunContext& context) {
    const int threads = context.pool().threads();
    uint8_t* memory = context.scratch<uint8_t>(threads * chain.thread_bytes_).data();
    const std::span<HeldLines> held = context.scratch<HeldLines>(threads);
    std::uninitialized_fill(held.begin(), held.end(), HeldLines());
    const BandTask& last = chain.stages_.back().task;
    uint8_t* output = context.output_bytes(0);
    context.pool().parallel_for(last.images * last.vertical.output, cost,
                                [&](int64_t begin, int64_t end, int thread) {
                                  Runner(chain, context, memory + thread * chain.thread_bytes_, held[thread])
                                      .run({begin, end}, output);
                                });
  });
}

}  // namespace tercel
