// A model as C files, within budgets of memory.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "codegen/costs.h"
#include "formats/json/json_writer.h"
#include "jobs/remarks.h"
#include "tercel/model.h"

namespace tercel {

struct CompilationOptions {
  std::filesystem::path folder;
  /// The start of each C name.
  std::string name = "model";
  std::optional<std::int64_t> max_ram;
  std::optional<std::int64_t> max_flash;
  /// The score from which one score means the second class. If absent, the score must be a probability.
  std::optional<double> threshold;
  bool self_test = false;
  bool arduino = false;
  /// Replaces files that were edited, or that something else wrote.
  bool force = false;
};

struct Compilation {
  Firmware firmware;
  /// Each starts with the folder.
  std::vector<std::filesystem::path> files;
};

/// Writes nothing if the model is over a budget, or if some file must not be replaced.
Compilation compile_to_c(const Model& given, const CompilationOptions& options, const Remarks& remarks);

/// Nothing if the model cannot be compiled.
std::optional<FirmwareCosts> firmware_costs_of(const Model& given);

/// What each total is made of, in words.
std::string ram_parts(const FirmwareCosts& costs);
std::string flash_parts(const FirmwareCosts& costs);

/// The files and the costs, as JSON.
void write_compilation(const Compilation& result, const TextSink& sink);

}  // namespace tercel
