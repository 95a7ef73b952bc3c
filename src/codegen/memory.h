#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "codegen/firmware.h"
#include "runtime/buffers.h"

namespace tercel {

/// Refuses a type that C lacks, and a size that the kernels cannot count in 32 bits.
void require_c_array(DataType type, std::int64_t count);

/// The constants and buffers of a model that is being compiled. Only those that a call names take any room.
class FirmwareMemory {
 public:
  CPointer add_constant(std::string role, const Tensor& values);
  CPointer add_buffer(DataType type, std::int64_t count);

  /// An input of a layer.
  struct Read {
    CPointer start;
    std::int64_t count = 0;
    bool may_be_overwritten = false;
  };
  /// Lets the new buffer `result` lie over one of its layer's inputs, if no later layer turns out to use
  /// that.
  void allow_overwriting(CPointer result, std::span<const Read> reads);
  /// These three take buffers of the arena, before any use is noted.
  std::int64_t bytes_of(CPointer buffer) const { return buffers_.bytes_of(static_cast<int>(buffer.index)); }
  void shrink(CPointer buffer, std::int64_t bytes) {
    buffers_.set_bytes(static_cast<int>(buffer.index), bytes);
  }
  /// All take the memory of the largest.
  void share(std::span<const CPointer> buffers);

  /// To be called for each layer in turn. Layers that roll together have one position.
  void note_uses(CLayer& layer, int position);
  /// Moves a buffer into the caller's array, if it is just these `count` elements and is still free to move.
  bool claim_output(CPointer values, std::int64_t count, std::int64_t output);

  /// Lays out the arena, points the calls at their memory, and counts each layer's RAM and flash.
  void settle(Firmware& firmware);

 private:
  int add_view(CPointer start, std::int64_t count);
  void lay_out_arena(Firmware& firmware);
  void separate_types(std::span<const ArenaBlock> blocks, Firmware& firmware) const;
  void resolve_pointers(Firmware& firmware);

  std::vector<CConstant> constants_;
  std::unordered_multimap<std::size_t, std::int64_t> constants_by_hash_;
  Buffers buffers_{0};
  /// By slot.
  std::vector<DataType> types_;
  /// The lists that `buffers_` points to.
  std::deque<std::vector<int>> inputs_;
};

}  // namespace tercel
