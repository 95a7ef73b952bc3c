#include "cli/common/data_input.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "eval/data_fit.h"
#include "eval/row_feed.h"
#include "formats/dataset/data_set.h"
#include "graph/model_access.h"
#include "jobs/scoring.h"

namespace tercel {
namespace {

FittedData fitted_for_runs(const Model& model, const std::vector<ValueSpec>& specs, const DataSet& data) {
  return with_analysis(ModelAccess::definition(model), [&](const Analysis& analysis) {
    std::vector<RowInput> inputs = row_inputs(analysis, specs);
    // If one input takes its samples singly, so must the others.
    for (const RowInput& other : row_inputs(analysis, model.inputs())) {
      if (!other.batch.axis || !other.spec.shape || (*other.spec.shape)[*other.batch.axis].size) continue;
      if (other.batch.axis == 0U && other.batch.doubt.empty()) continue;
      for (RowInput& input : inputs) input.batch.doubt = fmt::format("input '{}'", other.spec.name);
    }
    return fit_data(model, analysis, std::move(inputs), data, /*threads=*/1);
  });
}

/// A regression file's rows serve too, if their features alone are what the model takes.
std::optional<DataMode> text_input_mode(const DataSet& data, std::int64_t row_length) {
  if (!ends_in_targets(data, values_on_a_line(data, row_length))) return std::nullopt;
  report_note(data.path().string() + ": the targets at the ends of the rows are left out");
  return DataMode::Regression;
}

/// The first axis of a lone input, if the model works along it.
const Dimension* axis_of_steps(std::span<const RowInput> inputs) {
  const RowInput& input = inputs.front();
  const bool has_steps =
      inputs.size() == 1 && input.batch.axis != 0U && input.spec.shape && !input.spec.shape->empty();
  return has_steps ? &input.spec.shape->front() : nullptr;
}

/// Rows that are too short to be samples can only be the steps of one.
void allow_rows_as_steps(std::vector<RowInput>& inputs, const DataSet& data) {
  const Dimension* steps = axis_of_steps(inputs);
  if (!steps || steps->size.value_or(1) <= 1 || data.options().maxlen > 0) return;
  if (data.usual_size(std::nullopt).features * *steps->size != RowFeed::fixed_length(inputs)) return;
  RowInput& input = inputs.front();
  if (input.batch.axis) (*input.spec.shape)[*input.batch.axis].size = 1;
  input.batch = {0};
}

void require_rows_to_be_samples(std::span<const RowInput> inputs, const NamedInputs& first, std::int64_t rows,
                                const std::string& path) {
  const Dimension* steps = axis_of_steps(inputs);
  if (!steps || steps->size || first.begin()->second.tensor().shape().front() != 1) return;
  fail(ErrorCode::InvalidArgument,
       "{0}: the model works along the first axis of input '{1}', so its rows may be the steps of one "
       "sample, or "
       "samples of one step; pin that axis with {2}, to {3} for the first or to 1 for the second",
       path, inputs.front().spec.name,
       is_placeholder_name(steps->name) ? "--shape" : fmt::format("--dim {}=N", steps->name), rows);
}

void require_whole_batches(const RowFeed& feed, std::int64_t rows, const FittedData& fitted) {
  if (feed.fixed_batch() <= 1 || feed.fixed_batch() == rows) return;
  fail(ErrorCode::InvalidArgument, "{} has {}, but input '{}' takes exactly {} in a run",
       fitted.data.path().string(), counted(rows, "row"), fitted.inputs.front().spec.name,
       feed.fixed_batch());
}

/// Each picture, sound, window or step is run as soon as it is read, since there may be many.
void read_formed_samples(const FittedData& fitted, const RowRules& rules, TakeRun take) {
  const DataSet& data = fitted.data;
  const RowFeed feed(fitted.inputs, 0);
  feed.check_maxlen(data.options().maxlen);
  RowFeed::Rows rows;
  InputRun run;
  const ReadCounts counts = data.read(rules, [&](const Row& row, double) {
    feed.add(row, rows);
    run.sources.push_back(data.place_text(row.place));
    if (rows.count < feed.fixed_batch()) return;
    run.inputs = feed.batch(rows, 0, rows.count);
    run.starts_recording = row.starts_recording;
    run.is_shown = row.is_scored || data.options().window == 0;
    take(std::exchange(run, {}));
    rows = {};
  });
  if (rows.count > 0) require_whole_batches(feed, counts.rows, fitted);
  tell_of_changed_rows(counts, data.options(), console_remarks());
}

void read_lines(const FittedData& fitted, const RowRules& rules, TakeRun take) {
  const DataSet& data = fitted.data;
  const DataOptions& options = data.options();
  if (options.maxlen > 0) RowFeed(fitted.inputs, options.maxlen).check_maxlen(options.maxlen);
  std::optional<RowFeed> feed;
  RowFeed::Rows rows;
  std::vector<bool> starts_file;
  const ReadCounts counts = data.read(rules, [&](const Row& row, double) {
    if (!feed) feed.emplace(fitted.inputs, std::ssize(row.features));
    feed->add(row, rows);
    starts_file.push_back(row.starts_recording);
  });
  if (!feed) fail(ErrorCode::Internal, "{} was read without a row", data.path().string());
  tell_of_changed_rows(counts, options, console_remarks());
  require_whole_batches(*feed, counts.rows, fitted);
  const std::int64_t batch = feed->fixed_batch() == 1 ? 1 : counts.rows;
  if (batch < counts.rows)
    require_rows_to_be_samples(fitted.inputs, feed->batch(rows, 0, 1), counts.rows, data.path().string());
  for (std::int64_t first = 0; first < counts.rows; first += batch)
    take({feed->batch(rows, first, batch), starts_file[first]});
}

}  // namespace

void read_data_input(std::span<const std::filesystem::path> paths, const Model& model,
                     const std::vector<ValueSpec>& specs, const DataOptions& options, TakeRun take) {
  FittedData fitted = fitted_for_runs(model, specs, DataSet(paths, options));
  const bool is_formed = fitted.data.form().is_needed();
  const std::optional<DataMode> mode = text_input_mode(fitted.data, RowFeed::fixed_length(fitted.inputs));
  if (!mode && !is_formed) allow_rows_as_steps(fitted.inputs, fitted.data);
  const RowRules rules{.mode = mode, .size = {RowFeed::fixed_length(fitted.inputs)}};
  is_formed ? read_formed_samples(fitted, rules, take) : read_lines(fitted, rules, take);
}

}  // namespace tercel
