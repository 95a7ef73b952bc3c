// What a compiled model takes of a board, in bytes.
#pragma once

#include "codegen/firmware.h"

namespace tercel {

struct FirmwareCosts {
  explicit FirmwareCosts(const Firmware& firmware);

  std::int64_t ram() const { return arena + ports + stack; }
  std::int64_t flash() const { return constants + code; }

  /// With the state.
  std::int64_t arena = 0;
  /// The caller's arrays for the inputs and the outputs.
  std::int64_t ports = 0;
  /// A bound, for an optimised build.
  std::int64_t stack = 0;
  /// Weights, tables, settings and labels.
  std::int64_t constants = 0;
  /// An estimate for a Cortex-M4F at -O2, with what the kernels need of the C library.
  std::int64_t code = 0;
  std::int64_t multiply_adds = 0;
};

}  // namespace tercel
