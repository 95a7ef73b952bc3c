// Comparing a model with another, or with saved values, and the result as JSON or as a page.
#pragma once

#include "compare/model_comparison.h"
#include "eval/sample_reader.h"
#include "formats/json/json_writer.h"
#include "jobs/model_edits.h"
#include "jobs/remarks.h"

namespace tercel {

struct SavedValues {
  std::vector<NamedTensor> arrays;
  std::string origin;
};

using SecondSide = std::variant<Model, SavedValues>;

/// Arrays if the file is NumPy's, and otherwise a model that is `edited_like_first`.
SecondSide load_second_side(const std::filesystem::path& path, const ModelEdits& edits);
/// `second` with those of the first model's edits that name something of its own, or name nothing.
Model edited_like_first(const Model& second, ModelEdits edits);

/// The first model as it takes its samples: a quantised input is real if the second's is.
Model first_side_for(const Model& first, const SecondSide& second);

/// What a page must not replace.
std::vector<std::filesystem::path> files_of_sides(const Model& first, const SecondSide& second,
                                                  const std::optional<std::filesystem::path>& data);

struct ComparisonOptions {
  SessionOptions session;
  std::optional<double> tolerance;
  /// With neither, the inputs are among the saved values, or are made up.
  std::optional<SampleSource> data;
  std::vector<Sample> samples;
  std::function<void(std::int64_t rows, double share)> on_progress;
};

/// `first` comes from `first_side_for`.
ModelComparison compare_sides(const Model& first, const SecondSide& second, ComparisonOptions options,
                              const Remarks& remarks);

void write_model_comparison(const ModelComparison& result, const TextSink& sink);

/// What the page says besides the comparison.
struct ComparisonHeading {
  std::string first;
  std::string second;
  /// Each has a title, a value and a remark.
  std::vector<std::array<std::string, 3>> figures;
};
ComparisonHeading heading_for(const Model& first, const SecondSide& second);
void save_comparison_page(const ModelComparison& result, const ComparisonHeading& heading,
                          const std::filesystem::path& path);

}  // namespace tercel
