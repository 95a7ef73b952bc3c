// The options that all commands share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/common/command.h"
#include "formats/model/normalization.h"
#include "tercel/session.h"

namespace tercel {

/// A model's path, and the changes to make to it once it is loaded.
class ModelOptions {
 public:
  /// Puts the path before a command's own `options`, and the changes after them.
  std::vector<Option> around(std::vector<Option> options, std::string path_name = "MODEL");

  const std::string& path() const { return path_; }
  Model load() const;

 private:
  std::string path_;
  std::vector<std::pair<std::string, std::int64_t>> dims_;
  std::vector<std::pair<std::string, Shape>> shapes_;
  std::vector<std::string> labels_;
  Normalization normalization_;
};

Option threads_option(SessionOptions& target);
Option no_optimize_option(SessionOptions& target);

/// Makes a session, and reports its warnings.
Session open_session(const Model& model, const SessionOptions& options);

}  // namespace tercel
