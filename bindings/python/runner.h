#pragma once

#include <optional>
#include <vector>

#include "base/small_vector.h"
#include "runtime/runner.h"
#include "text.h"

namespace tercel {

/// The values may point into the objects that this adds to `owners`. `what` names `feeds` in errors.
std::map<std::string, Value> inputs_from_python(const Runner& runner, nb::handle feeds, std::string_view what,
                                                std::vector<nb::object>& owners);

/// Python's `run`, for a session or a stream that outlives this.
class PythonRunner {
 public:
  explicit PythonRunner(Runner& runner);

  const Runner& engine() const { return runner_; }
  nb::object run(nb::handle output_names, nb::handle feeds) const;

 private:
  /// Positions in `outputs()`, or nothing if `names` needs a closer look.
  std::optional<SmallVector<std::size_t>> find_outputs(nb::handle names) const;
  /// The lean path: exactly the model's inputs, all as arrays. Returns null for any other call.
  nb::object run_arrays(nb::handle output_names, nb::handle feeds) const;
  /// Has the engine write straight into new arrays. Returns null unless the shapes are as in the last run.
  nb::object run_as_before(std::span<const Tensor> inputs, const SmallVector<std::size_t>& positions) const;
  nb::object run_values(nb::handle output_names, nb::handle feeds) const;

  Runner& runner_;
  bool only_tensors_;
  /// Interned, so that finding one is mostly a comparison of pointers.
  std::vector<nb::object> input_names_;
  nb::dict output_positions_;
};

}  // namespace tercel
