#include "ops/math/element_task.h"

#include <atomic>
#include <cstring>

#include "base/aligned_buffer.h"

namespace tercel {
namespace {

constexpr int64_t kOperandBlockBytes = 4096;
/// A repeated element is stored this many bytes at a time, which may reach past its row.
constexpr int64_t kRepeatBytes = 16;

template <class Word>
void write_out_words(const std::byte* x, const BroadcastBlock::Walk& walk, int64_t rows, int64_t columns,
                     std::byte* y) {
  constexpr int64_t kSize = sizeof(Word);
  const int64_t row_bytes = columns * kSize;
  const int64_t stride = walk.row_stride * kSize;
  const bool repeats = walk.step == 0;
  const int64_t distinct_rows = stride == 0 ? 1 : rows;
  std::byte* const start = y;
  for (int64_t row = 0; row < distinct_rows; ++row, x += stride, y += row_bytes) {
    if (repeats) {
      Word value;
      std::memcpy(&value, x, kSize);
      std::array<Word, kRepeatBytes / kSize> values;
      values.fill(value);
      for (int64_t i = 0; i < row_bytes; i += kRepeatBytes) std::memcpy(y + i, values.data(), kRepeatBytes);
    } else {
      std::memcpy(y, x, row_bytes);
    }
  }
  for (int64_t done = distinct_rows; done < rows; done *= 2)
    std::memcpy(start + done * row_bytes, start, std::min(done, rows - done) * row_bytes);
}

auto operand_writer(int64_t bytes) {
  return bytes == 1   ? write_out_words<uint8_t>
         : bytes == 4 ? write_out_words<uint32_t>
                      : write_out_words<uint64_t>;
}

BroadcastLoop walk_over(IntSpan output, std::span<const BroadcastElementLoop::Operand> inputs) {
  const auto shape = [&](size_t i) { return i < inputs.size() ? IntSpan(inputs[i].shape) : IntSpan(); };
  return {output, {shape(0), shape(1), shape(2)}};
}

}  // namespace

BroadcastElementLoop::BroadcastElementLoop(kernels::ElementLoop loop, const Operand& output,
                                           std::span<const Operand> inputs)
    : loop_(loop), walk_(walk_over(output.shape, inputs)), output_bytes_(bytes_for(output.type, 1)) {
  for (const Operand& input : inputs) input_bytes_.push_back(bytes_for(input.type, 1));
  block_elements_ = kOperandBlockBytes / *std::max_element(input_bytes_.begin(), input_bytes_.end());
}

bool BroadcastElementLoop::run(WatchedPool& pool, const Pointers& x, void* y) const {
  std::atomic<bool> is_done = true;
  walk_.run(pool, [&](const BroadcastBlock& block) {
    if (!run_block(block, x, static_cast<std::byte*>(y))) is_done = false;
  });
  return is_done;
}

bool BroadcastElementLoop::run_block(const BroadcastBlock& block, const Pointers& x, std::byte* y) const {
  alignas(kAlignment) std::array<std::array<std::byte, kOperandBlockBytes + kAlignment>, 3> buffers;
  // No part is larger than the first, so a buffer serves for as long as its source stays the same.
  Pointers written_from{};
  const int64_t most_rows = std::max<int64_t>(block_elements_ / block.columns, 1);
  for (int64_t row = 0; row < block.rows; row += most_rows) {
    const int64_t rows = std::min(most_rows, block.rows - row);
    for (int64_t column = 0; column < block.columns; column += block_elements_) {
      const int64_t columns = std::min(block_elements_, block.columns - column);
      Pointers operands{};
      for (size_t i = 0; i < input_bytes_.size(); ++i) {
        const BroadcastBlock::Walk& walk = block.inputs[i];
        const std::byte* first = static_cast<const std::byte*>(x[i]) + walk.at(row, column) * input_bytes_[i];
        const bool is_consecutive = walk.step == 1 && (rows == 1 || walk.row_stride == columns);
        operands[i] = is_consecutive ? first : buffers[i].data();
        if (!is_consecutive && std::exchange(written_from[i], first) != first)
          operand_writer(input_bytes_[i])(first, walk, rows, columns, buffers[i].data());
      }
      if (!loop_(operands.data(), y + (block.output_at(row) + column) * output_bytes_, rows * columns))
        return false;
    }
  }
  return true;
}

Task element_task(const Operator& op, const InferContext& context, kernels::ElementFunction function) {
  const kernels::ElementLoop loop = kernels::element_loop(function, context.type(context.input_count() - 1));
  if (!loop) return {};
  std::vector<BroadcastElementLoop::Operand> inputs;
  for (size_t i = 0; i < context.input_count(); ++i) inputs.push_back({context.type(i), context.sizes(i)});
  return [&op, all = BroadcastElementLoop(loop, {context.output(0).type, context.output_sizes(0)}, inputs)](
             RunContext& run) {
    BroadcastElementLoop::Pointers x{};
    for (size_t i = 0; i < run.input_count(); ++i) x[i] = run.input(i).data();
    if (!all.run(run.pool(), x, run.output(0).mutable_data())) op.run(run);
  };
}

}  // namespace tercel
