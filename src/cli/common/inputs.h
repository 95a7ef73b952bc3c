// A model's inputs, from the files that the user names.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/common/command.h"
#include "eval/sample.h"
#include "formats/dataset/options.h"
#include "tercel/model.h"
#include "tercel/session.h"
#include "tercel/value.h"

namespace tercel {

Option inputs_option(std::vector<std::string>& target);

struct InputRun {
  NamedInputs inputs;
  /// A model with state starts afresh.
  bool starts_recording = false;
  /// False for a step that only leads up to the end of a window.
  bool is_shown = true;
  /// Where its samples came from, if they are pictures, sounds or windows.
  std::vector<std::string> sources;
};
using TakeRun = FunctionRef<void(const InputRun&)>;

/// Reads each "[NAME=]FILE", and matches its arrays to the inputs by name, or else by position. Throws unless
/// every input that the model needs is given exactly once; only a sole input takes several files of data.
/// There is one run, or one for each sample that goes to an input with a batch of 1, or one for each step of
/// a recording.
void read_inputs(const Model& model, const std::vector<std::string>& arguments, const DataOptions& options,
                 TakeRun take);

/// All that the model was read from, and each path that one of `arguments` may name.
std::vector<std::filesystem::path> files_to_be_read(const Model& model,
                                                    const std::vector<std::string>& arguments);

/// Throws `UsageError` if `output`, which -o names, would replace one of `files`.
void check_output_option(const std::filesystem::path& output,
                         const std::vector<std::filesystem::path>& files);

/// Those of the first run, or made-up ones if there are no `arguments`.
NamedInputs inputs_to_time(const Model& model, const Session& session,
                           const std::vector<std::string>& arguments);

}  // namespace tercel
