#pragma once

#include <vector>

#include "runner.h"
#include "tercel/session.h"
#include "text.h"

namespace tercel {

/// Gives each as a `UserWarning`.
void warn_in_python(const std::vector<std::string>& warnings);

/// What Python knows as `tercel.Session`.
class PythonSession {
 public:
  PythonSession(nb::handle path_or_bytes, const SessionOptions& options);

  const Session& engine() const { return session_; }
  const PythonRunner& runner() const { return runner_; }
  /// The fields of ONNX Runtime's `ModelMetadata`.
  const nb::dict& metadata() const { return metadata_; }
  const std::vector<ValueSpec>& inputs_with_defaults() const { return inputs_with_defaults_; }
  /// See `Model::files`.
  const std::vector<std::filesystem::path>& files() const { return files_; }
  /// Python's `__reduce__`.
  static nb::tuple reduce(nb::handle self);

 private:
  /// Fills the members that come before `session_`.
  Session open(nb::handle model);

  SessionOptions options_;
  /// A `tercel._origin.Origin`.
  nb::object origin_;
  nb::dict metadata_;
  std::vector<ValueSpec> inputs_with_defaults_;
  std::vector<std::filesystem::path> files_;
  Session session_;
  PythonRunner runner_;
};

/// What Python knows as `tercel.Stream`.
class PythonStream {
 public:
  PythonStream(const PythonSession& session, nb::handle state);

  const PythonRunner& runner() const { return runner_; }
  void reset() { stream_.reset(); }
  void truncate(std::int64_t length) { stream_.truncate(length); }

 private:
  Stream stream_;
  PythonRunner runner_;
};

}  // namespace tercel
