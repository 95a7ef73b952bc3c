#include "cli/common/text_input.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "eval/feature_names.h"
#include "eval/row_feed.h"
#include "formats/dataset/data_set.h"
#include "graph/model_access.h"
#include "jobs/scoring.h"

namespace tercel {
namespace {

std::vector<RowInput> text_row_inputs(const Model& model, const std::vector<ValueSpec>& specs) {
  return with_analysis(ModelAccess::definition(model), [&](const Analysis& analysis) {
    std::vector<RowInput> inputs = row_inputs(analysis, specs);
    // If one input takes its samples singly, so must the others.
    for (const RowInput& other : row_inputs(analysis, model.inputs())) {
      if (!other.batch.axis || !other.spec.shape || (*other.spec.shape)[*other.batch.axis].size) continue;
      if (other.batch.axis == 0U && other.batch.doubt.empty()) continue;
      for (RowInput& input : inputs) input.batch.doubt = fmt::format("input '{}'", other.spec.name);
    }
    return inputs;
  });
}

/// A regression file's rows serve too, if their features alone are what the model takes.
std::optional<DataMode> text_input_mode(const std::string& path, std::int64_t length, DataOptions options) {
  const bool picks_features = !std::exchange(options.features, {}).names.empty();
  const DataSet data(path, options);
  if (data.kind() == DataSet::Kind::Table) return std::nullopt;
  const std::int64_t usual = data.usual_size(DataMode::Regression).features;
  const bool has_targets =
      usual > 0 && (usual == length || ((options.maxlen > 0 || picks_features) && usual > 1));
  if (!has_targets) return std::nullopt;
  report_note(path + ": the targets at the ends of the rows are left out");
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

void require_rows_to_be_samples(std::span<const RowInput> inputs, const std::vector<NamedInputs>& runs,
                                const std::string& path) {
  const Dimension* steps = axis_of_steps(inputs);
  if (!steps || steps->size || runs.size() == 1 || runs.front().begin()->second.tensor().shape().front() != 1)
    return;
  fail(ErrorCode::InvalidArgument,
       "{0}: the model works along the first axis of input '{1}', so its rows may be the steps of one "
       "sample, or "
       "samples of one step; pin that axis with {2}, to {3} for the first or to 1 for the second",
       path, inputs.front().spec.name,
       is_placeholder_name(steps->name) ? "--shape" : fmt::format("--dim {}=N", steps->name), runs.size());
}

}  // namespace

std::vector<NamedInputs> read_text_input(const std::string& path, const Model& model,
                                         const std::vector<ValueSpec>& specs, const DataOptions& options) {
  std::vector<RowInput> inputs = text_row_inputs(model, specs);
  const DataSet data = DataSet(path, options).for_features(feature_names(model, inputs));
  const std::optional<DataMode> mode = text_input_mode(path, RowFeed::fixed_length(inputs), data.options());
  if (!mode) allow_rows_as_steps(inputs, data);
  if (options.maxlen > 0) RowFeed(inputs, options.maxlen).check_maxlen(options.maxlen);

  std::optional<RowFeed> feed;
  RowFeed::Rows rows;
  const ReadCounts counts =
      data.read({.mode = mode, .size = {RowFeed::fixed_length(inputs)}}, [&](const Row& row, double) {
        if (!feed) feed.emplace(inputs, std::ssize(row.features));
        feed->add(row.features, rows);
      });
  if (!feed) fail(ErrorCode::Internal, "{} was read without a row", path);
  tell_of_changed_rows(counts, options, console_remarks());
  if (feed->fixed_batch() > 1 && feed->fixed_batch() != counts.rows) {
    fail(ErrorCode::InvalidArgument, "{} has {}, but input '{}' takes exactly {} in a run", path,
         counted(counts.rows, "row"), specs.front().name, feed->fixed_batch());
  }
  const std::int64_t batch = feed->fixed_batch() == 1 ? 1 : counts.rows;
  std::vector<NamedInputs> runs;
  for (std::int64_t first = 0; first < counts.rows; first += batch)
    runs.push_back(feed->batch(rows, first, batch));
  require_rows_to_be_samples(inputs, runs, path);
  return runs;
}

}  // namespace tercel
