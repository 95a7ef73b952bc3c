#include <fmt/format.h>

#include "base/same_file.h"
#include "base/text.h"
#include "cli/common/data_flags.h"
#include "cli/common/format.h"
#include "cli/common/inputs.h"
#include "cli/common/model_options.h"
#include "cli/common/progress.h"
#include "cli/common/report_output.h"
#include "cli/common/table.h"
#include "graph/model_access.h"
#include "jobs/comparison.h"

namespace tercel {
namespace {

std::string paired_names(const std::string& name, const std::string& other) {
  return other == name || other.empty() ? name : fmt::format("{} / {}", name, other);
}

void print_compared_outputs(const ModelComparison& result) {
  print_heading(fmt::format("Outputs, on {}", counted(result.samples, "sample")));
  Table table({{"Output"},
               number_column("Error"),
               number_column("Largest"),
               number_column("Cosine"),
               number_column("Classes changed")});
  for (const auto& [name, other, difference, rows, changed] : result.outputs) {
    table.add_row({paired_names(name, other), error_text(difference.relative()),
                   fmt::format("{:.3g}", difference.largest()), fmt::format("{:.5f}", difference.cosine()),
                   rows > 0 ? share_text(changed, rows) : ""});
  }
  table.print();
}

void print_compared_values(const ModelComparison& result) {
  const std::optional<size_t> first = result.first_to_part();
  const std::optional<size_t> worst = result.worst_layer();
  print_heading(fmt::format("Values, in {}", counted(result.traced_runs, "run")));
  Table table({number_column("#"),
               {"Layer"},
               {"Type"},
               {"Value"},
               number_column("Error"),
               number_column("Added"),
               {""}});
  for (size_t i = 0; i < result.values.size(); ++i) {
    const ValueComparison& value = result.values[i];
    std::vector<std::string> marks;
    if (i == first) marks.emplace_back("first to part");
    if (i == worst) marks.emplace_back("adds the most");
    if (value.is_rescaled) marks.emplace_back("rescaled");
    table.add_row({std::to_string(i + 1), value.layer, value.type,
                   value.is_matched_by_name ? value.name : paired_names(value.name, value.other_name),
                   error_text(value.difference.relative()), error_text(value.added_error), join(marks)});
  }
  table.print();
  print_line();
  if (result.unmatched_values > 0)
    print_wrapped(fmt::format("No counterpart was found for {}.", counted(result.unmatched_values, "value")),
                  0);
  const auto layer_text = [&](size_t i) {
    return fmt::format("layer '{}' ({})", result.values[i].layer, result.values[i].type);
  };
  if (first) print_wrapped(fmt::format("They first part at {}.", layer_text(*first)), 0);
  if (worst)
    print_wrapped(fmt::format("The most error is added by {}: {}.", layer_text(*worst),
                              error_text(result.values[*worst].added_error)),
                  0);
}

class CompareCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options =
        data_.between({positional_option("B", "Another model, or an .npz of expected values", second_),
                       path_option("DATA", "", "Samples to run both on", data_path_),
                       inputs_option(inputs_),
                       {"--tolerance", "X", "The largest relative error of an output",
                        [this](const std::string& text) { options_.tolerance = parse_bound(text); }},
                       path_option("--html", "FILE", "Save a page of the error along the network", html_)},
                      with_session_options({json_option(json_)}, options_.session));
    return {"compare",
            "Find where two models part",
            model_.around(std::move(options), "A"),
            {"tercel compare model.onnx int8.onnx recordings/",
             "tercel compare model.keras model.tflite --html errors.html",
             "tercel compare model.onnx expected.npz -i image.npy --tolerance 1e-4"}};
  }

  void execute() override {
    if (data_path_ && !inputs_.empty()) throw UsageError("give the samples as DATA or with -i, but not both");
    const Model given = model_.load();
    const SecondSide second = load_second_side(second_, model_.edits());
    const Model first = first_side_for(given, second);
    if (html_) {
      refuse_to_replace(*html_, files_of_sides(first, second, data_path_));
      refuse_to_replace(*html_, files_to_be_read(first, inputs_));
    }
    if (!inputs_.empty()) read_given_inputs(first);
    const ModelComparison result = with_progress([&](ProgressLine& progress, const Remarks& remarks) {
      if (data_path_) options_.data = open_samples(*data_path_, first, data_.options(remarks));
      options_.on_progress = [&](std::int64_t rows, double share) { progress.update(rows, share); };
      return compare_sides(first, second, std::move(options_), remarks);
    });
    if (html_) save_comparison_page(result, heading_for(first, second), *html_);
    if (json_) {
      write_model_comparison(result, print);
    } else {
      print_compared_outputs(result);
      if (!result.values.empty()) print_compared_values(result);
      if (result.agrees())
        print_wrapped(fmt::format("The outputs agree within {}.", error_text(result.tolerance)), 0);
    }
    flush_output();
    if (!result.agrees())
      fail(ErrorCode::InvalidArgument, "the outputs differ by more than --tolerance {}", result.tolerance);
  }

 private:
  void read_given_inputs(const Model& first) {
    const bool has_state = !declared_state(ModelAccess::definition(first)).empty();
    read_inputs(first, inputs_, data_.options(), [&](const InputRun& run) {
      if (!has_state || run.starts_recording || options_.samples.empty()) options_.samples.emplace_back();
      options_.samples.back().steps.push_back(run.inputs);
    });
  }

  ModelOptions model_;
  std::string second_;
  std::optional<std::filesystem::path> data_path_;
  std::vector<std::string> inputs_;
  DataFlags data_;
  ComparisonOptions options_;
  std::optional<std::filesystem::path> html_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace tercel
