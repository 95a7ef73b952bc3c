#include "jobs/quantization.h"

#include "base/same_file.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/units.h"
#include "eval/made_up_samples.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "jobs/comparison.h"
#include "jobs/compilation.h"
#include "jobs/scoring.h"
#include "optimize/newer_opsets.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// The first opsets with QDQ by channel, and with blocks of 4 bits.
constexpr std::int64_t kChannelOpset = 13;
constexpr std::int64_t kBlockOpset = 21;

/// Half of them judge. Each row of a regression shows its own error, but a class changes only in a rare one.
constexpr std::int64_t kFewestRows = 8;
constexpr std::int64_t kFewestRowsOfClasses = 40;

/// The squared error between two runs of one model, beyond which it counts as random.
constexpr double kLargestNoise = 1e-6;

void check_quantization_files(const Model& model, const std::optional<SampleSource>& data,
                              const QuantizationOptions& options) {
  if (const std::string extension = extension_of(options.output);
      extension != ".onnx" && extension != ".onnxtxt")
    fail(ErrorCode::InvalidArgument, "cannot write {}: expected a name that ends in .onnx or .onnxtxt",
         options.output.string());
  std::vector<std::filesystem::path> files = model.files();
  if (const auto* set = data ? std::get_if<DataSet>(&*data) : nullptr) {
    for (const DataFile& file : set->files()) files.emplace_back(file.path);
  } else if (data) {
    files.emplace_back(std::get<InputArrays>(*data).origin);
  }
  refuse_to_replace(options.output, files);
  files.push_back(options.output);
  if (options.html) refuse_to_replace(*options.html, files);
}

/// The model's own figures, without the time.
ModelFigures figures_of(const ModelDef& model) {
  ModelFigures figures;
  for (const NamedTensor& each : model.graph.initializers) {
    const DataType type = each.tensor.type();
    if (is_number(type)) figures.weight_bytes += (each.tensor.size() * bit_width(type) + 7) / 8;
  }
  if (const std::optional<FirmwareCosts> costs = firmware_costs_of(ModelAccess::wrap(model))) {
    figures.ram_bytes = costs->ram();
    figures.flash_bytes = costs->flash();
  }
  return figures;
}

class QuantizationJob {
 public:
  QuantizationJob(const Model& given, const QuantizationOptions& options, const Remarks& remarks)
      : given_(given),
        options_(options),
        remarks_(remarks),
        model_(ModelAccess::definition(given), options.weight_bits == 4 ? kBlockOpset : kChannelOpset),
        runner_(model_.model, options.session),
        outputs_(judged_outputs(model_.analysis, runner_.outputs(), std::ssize(given.labels()))) {
    if (outputs_.empty())
      fail(ErrorCode::Unsupported, "no output of the model is a tensor, so the result could not be judged");
    remarks.warn_of_each(runner_.session().warnings());
    for (const JudgedOutput& output : outputs_) watched_.push_back(output.floats);
  }

  void read(SampleSource data) {
    reader_.emplace(ModelAccess::wrap(model_.model), runner_, std::move(data), options_.answers);
    std::vector<SampleReservoir> halves;
    // NOLINTNEXTLINE(bugprone-random-generator-seed): the same data gives the same model.
    std::minstd_rand coin;
    std::int64_t rows = 0;
    size_t half = 0;
    const ReadCounts counts = reader_->read([&](const Sample& sample, double share) {
      options_.on_progress("reading", share);
      if (!work_) {
        work_.emplace(model_, outputs_, sample, options_.session);
        halves = {SampleReservoir(work_->samples_within(2e11, 32, 1024)),
                  SampleReservoir(work_->samples_within(reader_->mode() ? 1e12 : 2e11, 100, 10'000))};
      }
      // One of each two neighbours goes to each half, which suits rows that are sorted or that take turns.
      half = rows++ % 2 == 0 ? coin() / 256 % 2 : 1 - half;
      halves[half].offer(sample);
    });
    tell_of_changed_rows(counts, reader_->options(), remarks_);
    const bool has_classes =
        reader_->mode() ? reader_->mode() != DataMode::Regression : outputs_.front().scores_classes;
    if (const std::int64_t fewest = has_classes ? kFewestRowsOfClasses : kFewestRows; rows < fewest) {
      fail(ErrorCode::InvalidArgument,
           "{}: {} too few to calibrate on some and judge the result on the others; give at least {}{}",
           reader_->origin(), counted(rows, "row") + (rows == 1 ? " is" : " are"), fewest,
           has_classes ? ", or 200 to see a loss of one point" : "");
    }
    calibration_samples_ = halves[0].samples();
    judged_samples_ = halves[1].samples();
  }

  void make_up() {
    judged_samples_ = make_up_samples(model_.model, runner_, 16);
    work_.emplace(model_, outputs_, judged_samples_.front(), options_.session);
    // Which channels of a transformer are large hardly depends on what it reads.
    if (model_.is_transformer && options_.weight_bits == 8) {
      calibration_samples_.assign(judged_samples_.begin() + 8, judged_samples_.end());
      judged_samples_.resize(8);
    }
  }

  QuantizationResult run() {
    SampleRunner floats(with_outputs(model_.model, watched_), options_.session);
    const Judge judge(floats, outputs_, judged_samples_, reader_ && reader_->mode() ? &*reader_ : nullptr,
                      options_.answers.threshold);
    const bool is_random = judge.error_of(floats) > kLargestNoise;
    if (is_random && reader_) {
      fail(ErrorCode::Unsupported,
           "the model gives other outputs each time for the same input, so no loss can be measured; "
           "feed it a noise of 0, or leave out the data to quantise only its weights");
    }
    if (is_random) calibration_samples_.clear();
    const Precision precision =
        is_random && options_.weight_bits == 8 ? Precision::Weights8 : wanted_precision(judge);
    const SearchResult found = search_for_recipe({model_, floats, outputs_, *work_, calibration_samples_,
                                                  calibration_samples_.empty() ? nullptr : &judge, precision,
                                                  options_.max_loss, options_.session, options_.on_progress});
    options_.on_progress("measuring the result", 0);
    SampleRunner quantized(with_outputs(found.model, watched_), options_.session);
    QuantizationResult result{options_.output,
                              reader_.has_value(),
                              std::ssize(calibration_samples_),
                              options_.max_loss,
                              judge.judgement_of(quantized),
                              {figures_of(model_.model), figures_of(found.model)}};
    time_models(result, found.model);
    for (size_t i = 0; i < model_.layers.size(); ++i) {
      const Precision has = found.recipe.precisions[i];
      result.layers.push_back({model_.layers[i].name, model_.layers[i].type, has, has != found.wanted[i],
                               multiplies_bytes(has) && found.recipe.has_small_weights[i]});
    }
    if (is_random) {
      remarks_.warn(
          "the model draws random numbers, so its agreement with the float model says nothing; judge the "
          "result yourself");
    } else {
      tell_of_doubts(result);
    }
    save(result, found.model);
    return result;
  }

 private:
  Precision wanted_precision(const Judge& judge) const {
    if (options_.weight_bits == 4) return Precision::Weights4;
    if (!reader_) return model_.is_transformer ? Precision::Dynamic : Precision::Weights8;
    const double risk = judge.risk_of_ranges(std::ssize(calibration_samples_));
    if (risk <= options_.max_loss) return Precision::Integer;
    const double enough = 2 * risk / options_.max_loss * static_cast<double>(calibration_samples_.size() + 1);
    remarks_.warn(
        fmt::format("only the weights are quantised, since a row beyond the calibrated ranges could cost "
                    "more than --max-loss {}; "
                    "for integer layers, give {}a larger bound",
                    options_.max_loss,
                    enough < 2000 ? fmt::format("about {} rows, or ", 10 * std::ceil(enough / 10)) : ""));
    return Precision::Weights8;
  }

  /// In turns, so that a busy machine slows both alike.
  void time_models(QuantizationResult& result, const ModelDef& quantized) {
    SampleRunner other(quantized, options_.session);
    const NamedInputs& inputs = judged_samples_.front().steps.front();
    const std::vector<std::string> names{outputs_.front().name};
    std::array<std::vector<double>, 2> times;
    for (const Stopwatch clock; times[0].size() < 5 || (times[0].size() < 1000 && clock.seconds() < 0.5);) {
      for (SampleRunner* runner : {&runner_, &other}) {
        runner->restart();
        const Stopwatch one;
        runner->step(inputs, names);
        times[runner == &other ? 1 : 0].push_back(one.seconds());
      }
    }
    for (size_t i = 0; i < 2; ++i) {
      std::ranges::sort(times[i]);
      result.figures[i].seconds = percentile_of(times[i], 50);
    }
  }

  void tell_of_doubts(const QuantizationResult& result) const {
    if (model_.has_inner_products) remarks_.warn("the layers inside an If, a Loop or a Scan stay in float32");
    if (std::ranges::count(result.layers, Precision::Float, &QuantizedLayer::precision) ==
        std::ssize(result.layers))
      remarks_.warn(
          fmt::format("no layer can be narrower than float32 within --max-loss {}", result.max_loss));
    if (result.has_data) return;
    if (result.judgement.loss > result.max_loss) {
      remarks_.warn(
          fmt::format("on made-up inputs the loss is {:.3g} points, which is more than --max-loss {}; "
                      "give data, so that the sensitive layers can stay wider",
                      result.judgement.loss, result.max_loss));
    } else {
      remarks_.note("without data, the result is judged only on made-up inputs");
    }
  }

  void save(const QuantizationResult& result, const ModelDef& quantized) const {
    if (const auto data_file = write_model_file(quantized, options_.output))
      remarks_.note(
          fmt::format("the weights are in {}, which must stay beside the model", data_file->string()));
    if (!options_.html) return;
    ComparisonHeading heading{heading_for(given_, given_).first, options_.output.filename().string()};
    for (const auto& [title, before, after] : figures_before_and_after(result))
      heading.figures.push_back({title, after, "from " + before});
    const Remarks quiet{[](const std::string&) {}, [](const std::string&) {}};
    save_comparison_page(compare_sides(ModelAccess::wrap(model_.model), ModelAccess::wrap(quantized),
                                       {.session = options_.session, .samples = judged_samples_}, quiet),
                         heading, *options_.html);
  }

  const Model& given_;
  const QuantizationOptions& options_;
  const Remarks& remarks_;
  FloatModel model_;
  SampleRunner runner_;
  std::vector<JudgedOutput> outputs_;
  std::vector<std::string> watched_;
  std::optional<SampleReader> reader_;
  std::optional<SampleWork> work_;
  std::vector<Sample> calibration_samples_;
  std::vector<Sample> judged_samples_;
};

void write_model_figures(JsonWriter& json, const QuantizationResult& result, size_t side) {
  const ModelFigures& figures = result.figures[side];
  const Judgement& judgement = result.judgement;
  if (judgement.mode)
    json.key(judgement.mode == DataMode::Regression ? "mae" : "accuracy")
        .number(side == 0 ? judgement.before : judgement.after);
  json.key("weight_bytes").integer(figures.weight_bytes);
  json.key("median_us").decimal(std::llround(figures.seconds * 1e9));
  for (const auto& [key, bytes] :
       {std::pair("ram_bytes", figures.ram_bytes), {"flash_bytes", figures.flash_bytes}})
    bytes ? json.key(key).integer(*bytes) : json.key(key).null();
}

}  // namespace

QuantizationResult quantize_model(const Model& model, std::optional<SampleSource> data,
                                  const QuantizationOptions& options, const Remarks& remarks) {
  check_quantization_files(model, data, options);
  const ModelDef& definition = ModelAccess::definition(model);
  refuse_newer_opsets(definition);
  return read_in_place(definition.source.files, [&] {
    QuantizationJob job(model, options, remarks);
    data ? job.read(std::move(*data)) : job.make_up();
    return job.run();
  });
}

std::vector<std::array<std::string, 3>> figures_before_and_after(const QuantizationResult& result) {
  std::vector<std::array<std::string, 3>> rows;
  const Judgement& judgement = result.judgement;
  if (judgement.mode == DataMode::Regression) {
    rows.push_back({"Mean absolute error", fmt::format("{:.4g}", judgement.before),
                    fmt::format("{:.4g}", judgement.after)});
  } else if (judgement.mode) {
    rows.push_back({"Accuracy", fmt::format("{:.2f}%", 100 * judgement.before),
                    fmt::format("{:.2f}%", 100 * judgement.after)});
  }
  const auto& [before, after] = result.figures;
  rows.push_back({"Weights", bytes_text(before.weight_bytes), bytes_text(after.weight_bytes)});
  rows.push_back({"Time here", duration_text(before.seconds), duration_text(after.seconds)});
  if (!after.ram_bytes && !before.ram_bytes) return rows;
  const auto text = [](std::optional<std::int64_t> bytes) {
    return bytes ? bytes_text(*bytes) : "does not compile";
  };
  rows.push_back({"RAM as C", text(before.ram_bytes), text(after.ram_bytes)});
  rows.push_back({"Flash as C", text(before.flash_bytes), text(after.flash_bytes)});
  return rows;
}

void write_quantization(const QuantizationResult& result, const TextSink& sink) {
  const Judgement& judgement = result.judgement;
  JsonWriter json(sink);
  json.object([&] {
    json.key("file").string(result.file.string());
    json.key("made_up_inputs").boolean(!result.has_data);
    json.key("calibration_rows").integer(result.calibration_rows);
    json.key("judged_rows").integer(judgement.rows);
    json.key("loss").number(judgement.loss);
    json.key("max_loss").number(result.max_loss);
    json.key("before").object([&] { write_model_figures(json, result, 0); });
    json.key("after").object([&] { write_model_figures(json, result, 1); });
    json.key("outputs").objects(judgement.outputs, [&](const OutputAgreement& output) {
      json.key("name").string(output.name);
      json.key("error").number(output.relative_error);
      json.key("cosine").number(output.cosine);
      json.key("worst_cosine").number(output.worst_cosine);
      output.changed_classes ? json.key("changed_classes").number(*output.changed_classes)
                             : json.key("changed_classes").null();
    });
    json.key("layers").objects(result.layers, [&](const QuantizedLayer& layer) {
      json.key("name").string(layer.name);
      json.key("type").string(layer.type);
      json.key("precision").string(to_string(layer.precision));
      json.key("widened").boolean(layer.is_widened);
      json.key("small_weights").boolean(layer.has_small_weights);
    });
  });
}

}  // namespace tercel
