// Quantising a model with all that the user should hear of it, and the result as JSON.
#pragma once

#include "formats/json/json_writer.h"
#include "jobs/remarks.h"
#include "quantize/search.h"

namespace tercel {

struct QuantizationOptions {
  std::filesystem::path output;
  std::optional<std::filesystem::path> html;
  /// 8 or 4.
  int weight_bits = 8;
  /// In points.
  double max_loss = 1;
  AnswerOptions answers;
  SessionOptions session;
  StageListener on_progress = [](std::string_view, double) {};
};

struct QuantizedLayer {
  std::string name;
  std::string type;
  Precision precision = Precision::Float;
  /// It is wider than was wanted, for the sake of the bound.
  bool is_widened = false;
  bool has_small_weights = false;
};

/// Of the float model, or of the quantised one.
struct ModelFigures {
  std::int64_t weight_bytes = 0;
  double seconds = 0;
  /// As C. Absent if it does not compile.
  std::optional<std::int64_t> ram_bytes;
  std::optional<std::int64_t> flash_bytes;
};

struct QuantizationResult {
  std::filesystem::path file;
  bool has_data = false;
  std::int64_t calibration_rows = 0;
  double max_loss = 1;
  Judgement judgement;
  std::array<ModelFigures, 2> figures;
  std::vector<QuantizedLayer> layers;
};

/// Writes the model, and the page if there is to be one. With data, the model meets the bound.
QuantizationResult quantize_model(const Model& model, std::optional<SampleSource> data,
                                  const QuantizationOptions& options, const Remarks& remarks);

/// Each has a title, and the figure before and after as text.
std::vector<std::array<std::string, 3>> figures_before_and_after(const QuantizationResult& result);

void write_quantization(const QuantizationResult& result, const TextSink& sink);

}  // namespace tercel
