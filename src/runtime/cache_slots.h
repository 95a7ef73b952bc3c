// Which states a stream can hold as a `Cache`, so that no step copies them.
#pragma once

#include <optional>
#include <vector>

#include "runtime/program.h"

namespace tercel {

struct CacheSlots {
  /// The state's input, what extends it, and the views of that.
  std::vector<int> slots;
  /// False if only a branch of an If extends it. The other gives a tensor as usual.
  bool is_always_extended = true;
};

class CacheFinder {
 public:
  explicit CacheFinder(const Program& program);

  /// For the state between this input and this output of the program. Nothing unless one step extends it, and
  /// all that read it can do without its tensor.
  std::optional<CacheSlots> find(size_t input, size_t output) const;

 private:
  const Step* extender_of(int slot, int& extended) const;

  const Program& program_;
  /// By slot.
  std::vector<SmallVector<const Step*, 2>> readers_;
};

}  // namespace tercel
