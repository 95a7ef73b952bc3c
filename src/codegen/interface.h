// The identifiers that a generated header declares. None is made from the model's own text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/firmware.h"

namespace tercel {

struct CParameter {
  /// "input", or "input_0" if there are several.
  std::string name;
  /// Of an element: "float".
  std::string type;
  /// The macro for the number of elements: "NET_INPUT_SIZE".
  std::string size;
};

/// The examples are for the name "net".
struct CInterface {
  CInterface(const Firmware& firmware, std::string model_name);

  std::string name;
  /// net_run and net_run_in, net_reset and net_reset_in, net_trace, the type net_arena, and NET_ARENA_BYTES.
  std::string run;
  std::string run_in;
  std::string reset;
  std::string reset_in;
  std::string trace;
  std::string arena;
  std::string arena_bytes;
  std::vector<CParameter> inputs;
  std::vector<CParameter> outputs;

  /// The output that scores the classes. Without one, the next three are not declared.
  std::optional<std::size_t> scores;
  /// `int net_classify(inputs...)`, the array net_labels if there are labels, and NET_CLASSES.
  std::string classify;
  std::string labels;
  std::string classes;

  /// The prototypes, each followed by `tail`.
  std::string declare_run(std::string_view tail) const;
  std::string declare_run_in(std::string_view tail) const;
  /// These two are for a self-test.
  std::string declare_trace(std::string_view tail) const;
  std::string declare_layers(std::string_view tail) const;
  std::string declare_classify(std::string_view tail) const;
};

/// The first float or quantised output with a score for each label, or else with one score for two labels.
/// Without labels, the first with one score if there is a threshold, or else the only output if it is one row
/// of a softmax.
std::optional<std::size_t> output_with_scores(const Firmware& firmware);
/// Warns, and leaves them out, if no output has a score for each.
void attach_labels(Firmware& firmware, std::vector<std::string> labels);
/// Whether that output is one score for two classes, and so needs a threshold.
bool has_one_score(const Firmware& firmware);

/// Why `name` cannot start a model's identifiers and file names, or nothing if it can.
std::optional<std::string> fault_in_c_name(std::string_view name);

}  // namespace tercel
