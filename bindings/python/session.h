#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/small_vector.h"
#include "tercel/session.h"
#include "text.h"

namespace tercel {

/// A `str` or an `os.PathLike`.
bool is_python_path(nb::handle object);
std::filesystem::path path_from_python(nb::handle path);

/// Loads a model from a path or from bytes. It must not outlive the call of `use`.
void use_model_without_gil(nb::handle source, FunctionRef<void(const Model&)> use);

/// The values may point into the objects that this adds to `owners`. `what` names `feeds` in errors.
std::map<std::string, Value> inputs_from_python(const Session& session, nb::handle feeds,
                                                std::string_view what, std::vector<nb::object>& owners);

/// Gives each as a `UserWarning`.
void warn_in_python(const std::vector<std::string>& warnings);

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// What Python knows as `tercel.Session`.
class PythonSession {
 public:
  PythonSession(nb::handle path_or_bytes, int threads, bool optimize);

  const Session& engine() const { return session_; }
  nb::object run(nb::handle output_names, nb::handle feeds) const;

 private:
  /// Positions in `outputs()`, or nothing if `names` needs a closer look.
  std::optional<SmallVector<std::size_t>> find_outputs(nb::handle names) const;
  /// The lean path: exactly the model's inputs, all as arrays. Returns null for any other call.
  nb::object run_arrays(nb::handle output_names, nb::handle feeds) const;
  /// Has the engine write straight into new arrays. Returns null unless the shapes are as in the last run.
  nb::object run_as_before(std::span<const Tensor> inputs, const SmallVector<std::size_t>& positions) const;
  nb::object run_values(nb::handle output_names, nb::handle feeds) const;

  Session session_;
  bool only_tensors_ = true;
  /// Interned, so that finding one is mostly a comparison of pointers.
  std::vector<nb::object> input_names_;
  std::vector<nb::object> output_names_;
};

}  // namespace tercel
