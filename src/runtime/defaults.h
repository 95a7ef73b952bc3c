#pragma once

#include <memory>
#include <vector>

#include "base/fork.h"
#include "runtime/executable.h"

namespace tercel {

/// The inputs that have a default value: from IR version 4, an initializer that is also listed as an input.
///
/// They are nearly always weights that nobody feeds, so the session treats them as constants. This class
/// keeps what is needed to build a second, less folded program the first time that one is fed.
class InputsWithDefaults {
 public:
  /// Null if the model has no inputs but the first program's, of which there are `input_count`.
  static std::unique_ptr<InputsWithDefaults> of(const ModelDef& model, size_t input_count);

  /// All the inputs of the second program: those of the first, then these.
  const std::vector<ValueDecl>& inputs() const { return model_.graph.inputs; }
  /// The default of one of those. Throws if it contradicts the input's declaration.
  const Value& value(size_t position) const;

  const Executable& executable(const std::shared_ptr<ThreadPool>& pool, bool optimize);

 private:
  MemoryCharge charge_;
  ModelDef model_;
  std::vector<Value> values_;
  ForkSafeMutex mutex_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace tercel
