#pragma once

#include <optional>
#include <vector>

#include "base/small_vector.h"
#include "tercel/session.h"
#include "text.h"

namespace tercel {

/// The inputs that a run may give, and that `Session::inputs` leaves out.
std::vector<ValueSpec> specs_of_inputs_with_defaults(const Model& loaded);

/// The values may point into the objects that this adds to `owners`. `what` names `feeds` in errors.
std::map<std::string, Value> inputs_from_python(const Session& session,
                                                std::span<const ValueSpec> with_defaults, nb::handle feeds,
                                                std::string_view what, std::vector<nb::object>& owners);

/// Gives each as a `UserWarning`.
void warn_in_python(const std::vector<std::string>& warnings);

/// What Python knows as `tercel.Session`.
class PythonSession {
 public:
  PythonSession(nb::handle path_or_bytes, const SessionOptions& options);

  const Session& engine() const { return session_; }
  /// The fields of ONNX Runtime's `ModelMetadata`.
  const nb::dict& metadata() const { return metadata_; }
  const std::vector<ValueSpec>& inputs_with_defaults() const { return inputs_with_defaults_; }
  /// See `Model::files`.
  const std::vector<std::filesystem::path>& files() const { return files_; }
  /// Python's `__reduce__`.
  static nb::tuple reduce(nb::handle self);
  nb::object run(nb::handle output_names, nb::handle feeds) const;

 private:
  /// Fills the members that come before `session_`.
  Session open(nb::handle model);
  /// Positions in `outputs()`, or nothing if `names` needs a closer look.
  std::optional<SmallVector<std::size_t>> find_outputs(nb::handle names) const;
  /// The lean path: exactly the model's inputs, all as arrays. Returns null for any other call.
  nb::object run_arrays(nb::handle output_names, nb::handle feeds) const;
  /// Has the engine write straight into new arrays. Returns null unless the shapes are as in the last run.
  nb::object run_as_before(std::span<const Tensor> inputs, const SmallVector<std::size_t>& positions) const;
  nb::object run_values(nb::handle output_names, nb::handle feeds) const;

  SessionOptions options_;
  /// A `tercel._origin.Origin`.
  nb::object origin_;
  nb::dict metadata_;
  std::vector<ValueSpec> inputs_with_defaults_;
  std::vector<std::filesystem::path> files_;
  Session session_;
  bool only_tensors_ = true;
  /// Interned, so that finding one is mostly a comparison of pointers.
  std::vector<nb::object> input_names_;
  nb::dict output_positions_;
};

}  // namespace tercel
