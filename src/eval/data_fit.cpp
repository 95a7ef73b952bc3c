#include "eval/data_fit.h"

#include <algorithm>

#include "base/cpu_count.h"
#include "base/text.h"
#include "eval/feature_names.h"
#include "eval/input_fit.h"
#include "graph/model_access.h"
#include "graph/state.h"

namespace tercel {
namespace {

void check_window_options(const DataSet& data) {
  const DataOptions& options = data.options();
  if (options.hop > 0 && options.window == 0) fail(ErrorCode::InvalidArgument, "--hop needs a --window");
  if (options.window > 0 && options.maxlen > 0)
    fail(ErrorCode::InvalidArgument, "--window gives all samples one length, so leave out --maxlen");
  if (data.medium() == Medium::Picture && options.window + options.maxlen > 0) {
    fail(ErrorCode::InvalidArgument, "{}: pictures are resized, so leave out --{}", data.path().string(),
         options.window > 0 ? "window" : "maxlen");
  }
}

/// `input` with its declared shape, of which a model with state has had an axis opened.
InputFit start_fit(const Model& model, const Analysis& analysis, RowInput input) {
  const std::vector<ValueSpec> declared = model.inputs();
  if (const auto found = std::ranges::find(declared, input.spec.name, &ValueSpec::name);
      found != declared.end())
    input.spec = *found;
  input.step.reset();
  return {model, analysis, {}, std::move(input)};
}

/// Each picture or sound then runs by itself. The first gives the sizes with which the model is tried.
DataSet with_own_sizes(InputFit& fit, const DataSet& data, SampleForm form) {
  fit.run_singly();
  if (fit.input.batch.axis && fit.sizes()[*fit.input.batch.axis] != 1) {
    fail(ErrorCode::InvalidArgument, "{}, so the samples of a batch must have one size; pin it with --shape",
         fit.description());
  }
  form.open_shape = fit.sizes();
  DataSet result = data.in_form(std::move(form));
  Shape first = result.first_shape();
  if (fit.input.batch.axis) first.erase(first.begin() + static_cast<int64_t>(*fit.input.batch.axis));
  fit.set_sample_sizes(first);
  return result;
}

FittedData fit_media(InputFit fit, const DataSet& data, int threads) {
  SampleForm form{.threads = threads > 0 ? threads : usable_cores()};
  if (data.medium() == Medium::Picture) {
    form.picture = fit_pictures(fit);
  } else {
    form.series = fit_sound(fit, data.options());
    form.sound = fit_sound_samples(fit);
  }
  DataSet formed = InputLayout::fixed_length(fit.input) > 0 ? data.in_form(std::move(form))
                                                            : with_own_sizes(fit, data, std::move(form));
  return {std::move(formed), {fit.input}};
}

}  // namespace

Shape InputFit::sizes() const { return sample_sizes({input.spec}); }

std::string InputFit::description() const {
  std::vector<std::string> texts;
  for (const int64_t size : sizes()) texts.push_back(size == kOpenSize ? "?" : std::to_string(size));
  return fmt::format("input '{}' is [{}]", name(), join(texts));
}

void InputFit::set_batch_axis(std::optional<size_t> axis) {
  if (input.batch.axis == axis) return;
  input.batch = {axis};
  run_singly();
}

void InputFit::run_singly() {
  if (!input.batch.axis || !input.spec.shape) return;
  Dimension& batch = (*input.spec.shape)[*input.batch.axis];
  batch.size = batch.size.value_or(1);
}

void InputFit::set_sample_sizes(const Shape& sample) {
  auto size = sample.begin();
  for (size_t axis = 0; input.spec.shape && axis < input.spec.shape->size(); ++axis) {
    if (axis == input.batch.axis) continue;
    if (*size != kOpenSize) (*input.spec.shape)[axis].size = *size;
    ++size;
  }
}

FittedData fit_data(const Model& model, const Analysis& analysis, std::vector<RowInput> inputs,
                    const DataSet& data, int threads) {
  check_window_options(data);
  const bool is_text = data.medium() == Medium::Text;
  const int64_t window = data.options().window;
  if (inputs.size() != 1 || !inputs.front().spec.shape) {
    if (is_text && window == 0) return {data.for_features(feature_names(model, inputs)), inputs};
    const std::string_view what = is_text ? "a window" : to_string(data.medium());
    if (inputs.size() == 1) {
      fail(ErrorCode::InvalidArgument,
           "{} needs a shape, which input '{}' does not declare; give it with --shape", what,
           inputs.front().spec.name);
    }
    fail(ErrorCode::Unsupported, "{}: {} feeds one input, but the model has {}", data.path().string(), what,
         inputs.size());
  }
  const ModelDef& definition = ModelAccess::definition(model);
  InputFit fit = start_fit(model, analysis, inputs.front());
  const bool may_be_log = window > 0 || !declared_state(definition).empty();
  if (!is_text || may_be_log) fit.how = preprocessing_of(definition);
  if (!is_text) return fit_media(std::move(fit), data, threads);

  const int64_t width = reading_width(fit, window);
  if (may_be_log) {
    const DataSet log = data.for_features(stored_feature_names(model, width));
    if (const SeriesForm series = fit_log(fit, log); series.is_cut())
      return {log.in_form({.series = series}), {fit.input}};
  }
  return {data.for_features(feature_names(model, inputs)).in_form({.likely_width = width}), inputs};
}

bool ends_in_targets(const DataSet& data, int64_t length) {
  if (data.kind() != DataSet::Kind::Text) return false;
  DataOptions options = data.options();
  const bool picks_features = !std::exchange(options.features, {}).names.empty();
  const int64_t usual = DataSet(data.path(), options).usual_size(DataMode::Regression).features;
  return usual > 0 && (usual == length || ((options.maxlen > 0 || picks_features) && usual > 1));
}

}  // namespace tercel
