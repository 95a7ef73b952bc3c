#include "profile/measure/step_bytes.h"

#include <algorithm>
#include <map>

namespace tercel {
namespace {

/// The sizes of some tensors, by their addresses.
using MemoryBlocks = std::map<std::uintptr_t, int64_t>;

void for_each_tensor_in(const Value& value, FunctionRef<void(const Tensor&)> visit) {
  if (value.kind() == Value::Kind::Tensor) {
    visit(value.tensor());
  } else if (value.kind() == Value::Kind::Map) {
    visit(value.map_keys());
    visit(value.map_values());
  } else if (value.kind() == Value::Kind::Sequence) {
    for (const Value& item : value.items()) for_each_tensor_in(item, visit);
  }
}

/// Strings count by their characters.
int64_t content_bytes(const Tensor& tensor) {
  if (tensor.type() != DataType::String) return static_cast<int64_t>(tensor.byte_size());
  int64_t bytes = 0;
  for (const std::string& text : tensor.values<std::string>()) bytes += std::ssize(text);
  return bytes;
}

/// Adds the value's tensors, as if none had more than `most` bytes.
void add_blocks(const Value& value, MemoryBlocks& blocks, int64_t most = INT64_MAX) {
  for_each_tensor_in(value, [&](const Tensor& tensor) {
    int64_t& bytes = blocks[reinterpret_cast<std::uintptr_t>(tensor.data())];
    bytes = std::max(bytes, std::min(content_bytes(tensor), most));
  });
}

int64_t total_bytes(const MemoryBlocks& blocks) {
  int64_t total = 0;
  for (const auto& [address, bytes] : blocks) total += bytes;
  return total;
}

/// How much of `read` already lies in `written`.
int64_t bytes_in_place(const MemoryBlocks& read, const MemoryBlocks& written) {
  int64_t total = 0;
  for (const auto& [address, bytes] : read) {
    const auto after = written.upper_bound(address);
    if (after == written.begin()) continue;
    const auto& [start, length] = *std::prev(after);
    if (address + bytes <= start + length) total += bytes;
  }
  return total;
}

/// The most that a step reads of each tensor in its first input, given how much it writes.
int64_t most_read_of_first_input(std::string_view type, int64_t written) {
  if (type == "Shape" || type == "Size" || type == "SequenceLength") return 0;
  return type.starts_with("Gather") || type == "Slice" ? written : INT64_MAX;
}

/// Of a constant whose contents only its users hold, in their own layouts. 0 for any other value.
int64_t packed_bytes(const ValueInfo& info) {
  const std::optional<Shape> shape = info.constant ? std::nullopt : static_shape(info);
  return shape ? element_count(*shape) * static_cast<int64_t>(element_size(info.type)) : 0;
}

}  // namespace

StepBytes bytes_moved(const PlannedStep& planned, std::span<const Step* const> stages, const Program& program,
                      std::span<const Value> slots) {
  const std::string& type = planned.step->node.op_type;
  MemoryBlocks written;
  for (const int slot : planned.step->outputs) {
    if (slot != StepSlots::kNoSlot) add_blocks(slots[slot], written);
  }
  const int64_t most_of_first = most_read_of_first_input(type, total_bytes(written));
  MemoryBlocks read;
  MemoryBlocks constants;
  int64_t packed = 0;
  for (const Step* stage : stages) {
    for (size_t i = stage == stages.front() ? 0 : 1; i < stage->reads.size(); ++i) {
      const int slot = stage->reads[i];
      const int64_t most = i == 0 ? most_of_first : INT64_MAX;
      add_blocks(slots[slot], read, most);
      if (program.constants[slot].constant) add_blocks(slots[slot], constants, most);
      packed += packed_bytes(program.constants[slot]);
    }
  }
  // A view or a step that makes its own outputs may hand a tensor on, and the parts of a Concat may have been
  // computed in their places. Any other step whose output lies on an input overwrites it.
  const bool may_hand_on = !planned.task || planned.task->kernel() == "view" || type == "Concat";
  const int64_t in_place = bytes_in_place(read, written);
  const int64_t unmoved = may_hand_on ? in_place : 0;
  if (type == "SequenceAt" || type == "SequenceErase") {
    const int64_t moved = total_bytes(written) - unmoved;
    return {moved, moved};
  }
  const int64_t moved = packed + total_bytes(read) + total_bytes(written) - 2 * unmoved;
  const int64_t touched = moved - (in_place - unmoved);
  return {moved, touched, std::min(touched, packed + total_bytes(constants))};
}

void HeldBytes::count(const Value& value, int change) {
  for_each_tensor_in(value, [&](const Tensor& tensor) {
    Block& block = blocks_[tensor.data()];
    if (block.holders == 0) total_ += block.bytes = content_bytes(tensor);
    block.holders += change;
    if (block.holders == 0) total_ -= block.bytes;
  });
}

}  // namespace tercel
