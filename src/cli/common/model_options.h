// The options that all commands share.
#pragma once

#include <string>
#include <vector>

#include "cli/common/command.h"
#include "jobs/model_edits.h"
#include "tercel/session.h"

namespace tercel {

/// A model's path, and the changes to make to it once it is loaded.
class ModelOptions {
 public:
  /// Puts the path before a command's own `options`, and the changes after them.
  std::vector<Option> around(std::vector<Option> options, std::string path_name = "MODEL");

  const std::string& path() const { return path_; }
  const ModelEdits& edits() const { return edits_; }
  Model load() const;

 private:
  std::string path_;
  ModelEdits edits_;
};

/// Splits at the last '=', because a name may hold one and a size may not. Throws `UsageError` if there is
/// none.
std::pair<std::string, std::string> split_at_equals(const std::string& text, std::string_view example);

/// `options`, and then those of all commands that run a model.
std::vector<Option> with_session_options(std::vector<Option> options, SessionOptions& target);

/// Makes a session, and reports its warnings.
Session open_session(const Model& model, const SessionOptions& options);

}  // namespace tercel
