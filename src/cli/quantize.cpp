#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "cli/common/data_flags.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "cli/common/progress.h"
#include "cli/common/report_output.h"
#include "cli/common/table.h"
#include "jobs/quantization.h"

namespace tercel {
namespace {

void print_quantized_layers(const QuantizationResult& result) {
  std::map<Precision, std::int64_t> counts;
  Table widened({{"Layer"}, {"Type"}, {"Kept as"}});
  for (const QuantizedLayer& layer : result.layers) {
    ++counts[layer.precision];
    if (layer.is_widened) widened.add_row({layer.name, layer.type, std::string(to_string(layer.precision))});
  }
  std::vector<std::string> parts;
  for (const auto& [precision, count] : counts)
    parts.push_back(fmt::format("{} with {}", count, to_string(precision)));
  print_heading("Layers");
  print_wrapped(join(parts) + '.', 0);
  if (std::ranges::none_of(result.layers, &QuantizedLayer::is_widened)) return;
  print_heading(fmt::format("Too sensitive for --max-loss {}", result.max_loss));
  widened.print();
}

void print_quantization(const QuantizationResult& result) {
  const Judgement& judgement = result.judgement;
  print_heading(result.has_data
                    ? fmt::format("On {} that calibration did not see", counted(judgement.rows, "row"))
                    : fmt::format("On {}", counted(judgement.rows, "made-up input")));
  Table figures({{}, number_column("Float"), number_column("Quantised")});
  for (const auto& [title, before, after] : figures_before_and_after(result))
    figures.add_row({title, before, after});
  figures.print();
  print_heading("Agreement with the float model");
  Table outputs({{"Output"},
                 number_column("Error"),
                 number_column("Cosine"),
                 number_column("Worst row's"),
                 number_column("Classes changed")});
  for (const OutputAgreement& output : judgement.outputs) {
    outputs.add_row({output.name, error_text(output.relative_error), fmt::format("{:.5f}", output.cosine),
                     fmt::format("{:.5f}", output.worst_cosine),
                     output.changed_classes ? fmt::format("{:.1f}%", 100 * *output.changed_classes) : ""});
  }
  outputs.print();
  print_quantized_layers(result);
  print_line();
  print_line("Wrote " + printable(result.file.string()));
}

class QuantizeCommand final : public Command {
 public:
  Usage usage() override {
    const auto set_bits = [this](const std::string& text) {
      if (text != "8" && text != "4") throw UsageError(fmt::format("expected 8 or 4, but got '{}'", text));
      options_.weight_bits = text == "8" ? 8 : 4;
    };
    std::vector<Option> options = data_.between(
        {path_option("DATA", "", "Samples, with or without answers", data_path_),
         {"-o,--output", "OUT.onnx", "The quantised model",
          [this](const std::string& text) { options_.output = text; }, Option::Count::Required},
         {"--weights", "8|4", "The bits of a weight (default: 8)", set_bits},
         {"--max-loss", "POINTS", "The most accuracy to lose (default: 1)",
          [this](const std::string& text) { options_.max_loss = parse_bound(text); }},
         path_option("--html", "FILE", "Save a page of the error along the network", options_.html),
         mode_option(options_.answers.mode),
         threshold_option(options_.answers.threshold)},
        with_session_options({json_option(json_)}, options_.session));
    return {"quantize",
            "Make a model 8-bit, within a bound on the loss",
            model_.around(std::move(options)),
            {"tercel quantize model.keras recordings/ -o int8.onnx",
             "tercel quantize model.onnx images.npy -o int8.onnx --max-loss 0.5",
             "tercel quantize model.onnx -o small.onnx --weights 4"}};
  }

  void execute() override {
    const Model model = model_.load();
    const QuantizationResult result = with_progress([&](ProgressLine& progress, const Remarks& remarks) {
      options_.on_progress = [&](std::string_view stage, double share) { progress.update(stage, share); };
      return quantize_model(
          model,
          data_path_ ? std::optional(open_samples(*data_path_, model, data_.options(remarks))) : std::nullopt,
          options_, remarks);
    });
    json_ ? write_quantization(result, print) : print_quantization(result);
  }

 private:
  ModelOptions model_;
  std::optional<std::filesystem::path> data_path_;
  DataFlags data_;
  QuantizationOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace tercel
