#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "codegen/firmware.h"

namespace tercel {

/// Refuses a type that C lacks, and a size that the kernels cannot count in 32 bits.
void require_c_array(DataType type, std::int64_t count);

/// The constants and buffers of a model that is being compiled. Only those that a call names take any room.
class FirmwareMemory {
 public:
  CPointer add_constant(std::string role, const Tensor& values);
  CPointer add_buffer(DataType type, std::int64_t count);

  /// Lets the new buffer `result` lie at `spent`, if no later layer turns out to use the buffer there.
  void allow_overwriting(CPointer result, CPointer spent);
  /// Moves a buffer into the caller's array, if it is just these `count` elements and is still free to move.
  bool claim_output(CPointer values, std::int64_t count, std::int64_t output);

  /// Lays out the arena, points the calls at their memory, and counts each layer's RAM and flash.
  void settle(Firmware& firmware);

 private:
  static constexpr std::int64_t kNoLayer = -1;

  struct Buffer {
    DataType type = DataType::Float32;
    std::int64_t count = 0;
    std::vector<CPointer> overwritable;
    std::int64_t first = kNoLayer;
    std::int64_t last = kNoLayer;
    /// Where it ends up.
    std::optional<CPointer> place;
  };

  void find_lifetimes(Firmware& firmware);
  bool is_spent(CPointer pointer, const Buffer& result) const;
  void work_in_outputs();
  void lay_out_array(DataType type, Firmware& firmware);
  void resolve_pointers(Firmware& firmware);

  std::vector<CConstant> constants_;
  std::unordered_multimap<std::size_t, std::int64_t> constants_by_hash_;
  std::vector<Buffer> buffers_;
};

}  // namespace tercel
