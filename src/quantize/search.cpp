#include "quantize/search.h"

#include <algorithm>
#include <numeric>

#include "quantize/layer_weights.h"
#include "quantize/write_model.h"

namespace tercel {
namespace {

// Budgets are in multiply-adds, and not in seconds, so that the result is the same on every machine.
constexpr double kWorkOfTrial = 3e10;
constexpr double kWorkOfSweep = 6e11;
/// What rounding and packing a weight costs, and what a run and a session cost beyond their layers.
constexpr double kWorkOfWeight = 500;
constexpr double kWorkOfRun = 2e5;
constexpr double kWorkOfNode = 2e6;

Precision starting_precision(const FloatLayer& layer, Precision wanted) {
  if (wanted == Precision::Weights4) {
    const bool fills_blocks = layer.weights.shape()[1 - layer.output_axis] >= LayerWeights::kBlock / 2;
    return layer.is_product() && fills_blocks ? wanted : Precision::Weights8;
  }
  const bool has_dynamic_form = layer.kind == FloatLayer::Kind::Matrix && layer.output_axis == 1;
  return (wanted == Precision::Dynamic ? has_dynamic_form : layer.is_product()) ? wanted
                                                                                : Precision::Weights8;
}

Precision next_wider(Precision precision) {
  return precision < Precision::Weights8 ? Precision::Weights8
                                         : static_cast<Precision>(static_cast<int>(precision) + 1);
}

class RecipeSearch {
 public:
  explicit RecipeSearch(const SearchTask& task) : task_(task), layers_(task.model.layers) {
    for (const FloatLayer& layer : layers_)
      recipe_.precisions.push_back(starting_precision(layer, task.precision));
    recipe_.has_small_weights.resize(layers_.size());
    for (const JudgedOutput& output : task.outputs) watched_.push_back(output.floats);
  }

  SearchResult run() {
    const std::vector<Precision> wanted = recipe_.precisions;
    const std::span<const Sample> samples = task_.calibration_samples;
    if (!samples.empty()) {
      calibration_ = calibrate(task_.model, samples, task_.session, task_.listener);
      // Rows are often sorted by class, so these are spread over all.
      const int64_t count = std::min(std::ssize(samples), task_.work.samples_within(kWorkOfTrial, 8, 512));
      for (int64_t i = 0; i < count; ++i) trial_samples_.push_back(samples[i * std::ssize(samples) / count]);
      trials_.emplace(task_.floats, task_.outputs, trial_samples_);
      if (std::ranges::any_of(wanted, multiplies_bytes)) choose_ranges();
    }
    if (task_.judge && !passes(recipe_)) widen_sensitive_layers();
    if (task_.judge) prefer_small_weights();
    return {write_quantized_model(task_.model, calibration_, recipe_), wanted, recipe_};
  }

 private:
  SampleRunner runner_for(const Recipe& recipe) const {
    return {with_outputs(write_quantized_model(task_.model, calibration_, recipe), watched_), task_.session};
  }

  double error_of(const Recipe& recipe) const {
    SampleRunner runner = runner_for(recipe);
    return trials_->error_of(runner);
  }

  bool passes(const Recipe& recipe) const {
    task_.listener("judging", 0);
    SampleRunner runner = runner_for(recipe);
    return task_.judge->judgement_of(runner).loss <= task_.max_loss;
  }

  bool has_time_for(size_t trials) const {
    double work = task_.work.total * static_cast<double>(trial_samples_.size()) +
                  kWorkOfNode * static_cast<double>(task_.model.nodes().size());
    for (const FloatLayer& layer : layers_) work += kWorkOfWeight * static_cast<double>(layer.weights.size());
    return work * static_cast<double>(trials) <= kWorkOfSweep;
  }

  /// Takes `other` if its error is clearly less than `error`, which then follows. Balancing must gain much
  /// more, as it trusts each channel's range, which other rows may far exceed.
  void take_if_better(const Recipe& other, bool starts_balancing, double& error) {
    const double tried = error_of(other);
    if (!(tried < (starts_balancing ? 0.6 : 0.95) * error)) return;
    recipe_ = other;
    error = tried;
  }

  /// One way for all values, and then another for each value where that helps.
  void choose_ranges() {
    std::vector<RangeChoice> choices;
    const auto can_balance = [](const auto& entry) { return entry.second.balance.has_value(); };
    for (const bool is_balanced : {false, true}) {
      for (const Clipping clipping : kClippings) {
        const bool applies = clipping == Clipping::None || task_.precision == Precision::Integer;
        if (applies && (!is_balanced || std::ranges::any_of(calibration_, can_balance)))
          choices.push_back({clipping, is_balanced});
      }
    }
    double error = error_of(recipe_);
    for (size_t i = 1; i < choices.size(); ++i) {
      task_.listener("choosing ranges", static_cast<double>(i) / static_cast<double>(choices.size()));
      Recipe other = recipe_;
      other.usual_choice = choices[i];
      take_if_better(other, choices[i].is_balanced && !recipe_.usual_choice.is_balanced, error);
    }
    if (!has_time_for(calibration_.size() * choices.size())) return;
    const BytePlan plan(task_.model, recipe_.precisions);
    double done = 0;
    for (const auto& [name, value] : calibration_) {
      task_.listener("refining ranges", done++ / static_cast<double>(calibration_.size()));
      if (plan.range_owners.contains(name) && plan.range_owners.at(name) != name) continue;
      for (const RangeChoice& choice : choices) {
        if (choice == recipe_.choice_for(name) || (choice.is_balanced && !value.balance)) continue;
        Recipe other = recipe_;
        other.choices[name] = choice;
        take_if_better(other, choice.is_balanced && !recipe_.choice_for(name).is_balanced, error);
      }
    }
  }

  /// The error that one layer makes while all others are float.
  double error_of_layer(size_t index, Precision precision) const {
    if (precision == Precision::Float) return 0;
    Recipe alone = recipe_;
    std::ranges::fill(alone.precisions, Precision::Float);
    alone.precisions[index] = precision;
    return error_of(alone);
  }

  /// The layers to widen by one step each, from the one that removes the most error for its cost in time.
  class Widenings {
   public:
    explicit Widenings(const RecipeSearch& search) : search_(search), precisions_(search.recipe_.precisions) {
      for (size_t i = 0; i < precisions_.size(); ++i) {
        search.task_.listener("measuring each layer",
                              static_cast<double>(i) / static_cast<double>(precisions_.size()));
        errors_.push_back(search.error_of_layer(i, precisions_[i]));
      }
    }

    /// The recipe after the first `count` of them, or after all if there are fewer.
    Recipe after(size_t count) {
      while (order_.size() < count && find_next()) {
      }
      Recipe recipe = search_.recipe_;
      for (size_t i = 0; i < std::min(count, order_.size()); ++i)
        recipe.precisions[order_[i]] = next_wider(recipe.precisions[order_[i]]);
      return recipe;
    }

   private:
    bool find_next() {
      const SampleWork& work = search_.task_.work;
      std::optional<size_t> best;
      const auto worth = [&](size_t i) {
        const double share = multiplies_bytes(precisions_[i]) ? work.multiply_adds[i] / work.total : 0;
        return errors_[i] / (share + 1 / static_cast<double>(errors_.size()));
      };
      for (size_t i = 0; i < errors_.size(); ++i) {
        if (precisions_[i] != Precision::Float && (!best || worth(i) > worth(*best))) best = i;
      }
      if (!best) return false;
      order_.push_back(*best);
      precisions_[*best] = next_wider(precisions_[*best]);
      errors_[*best] = search_.error_of_layer(*best, precisions_[*best]);
      return true;
    }

    const RecipeSearch& search_;
    std::vector<Precision> precisions_;
    std::vector<double> errors_;
    std::vector<size_t> order_;
  };

  void widen_sensitive_layers() {
    Widenings widenings(*this);
    size_t too_few = 0;
    size_t enough = 1;
    for (; !passes(widenings.after(enough)); too_few = std::exchange(enough, 2 * enough)) {
      const std::vector<Precision> precisions = widenings.after(enough).precisions;
      if (std::ranges::count(precisions, Precision::Float) < std::ssize(precisions)) continue;
      // Even balancing changes the last bits.
      recipe_ = {precisions, recipe_.has_small_weights};
      return;
    }
    while (enough - too_few > 1) {
      const size_t middle = std::midpoint(too_few, enough);
      (passes(widenings.after(middle)) ? enough : too_few) = middle;
    }
    recipe_ = widenings.after(enough);
  }

  /// For all layers if that adds under a tenth to the squared error, or else for those that stay within that.
  void prefer_small_weights() {
    std::vector<size_t> candidates;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (multiplies_bytes(recipe_.precisions[i])) candidates.push_back(i);
    }
    if (candidates.empty()) return;
    const double allowed = 1.1 * error_of(recipe_);
    Recipe small = recipe_;
    small.has_small_weights.assign(layers_.size(), true);
    if (error_of(small) > allowed) {
      if (!has_time_for(candidates.size())) return;
      small = recipe_;
      std::ranges::stable_sort(candidates, std::greater(),
                               [&](size_t i) { return task_.work.multiply_adds[i]; });
      for (const size_t i : candidates) {
        small.has_small_weights[i] = true;
        small.has_small_weights[i] = error_of(small) <= allowed;
      }
    }
    if (small.has_small_weights != recipe_.has_small_weights && passes(small)) recipe_ = small;
  }

  const SearchTask& task_;
  const std::vector<FloatLayer>& layers_;
  std::vector<std::string> watched_;
  Calibration calibration_;
  std::vector<Sample> trial_samples_;
  std::optional<Judge> trials_;
  Recipe recipe_;
};

}  // namespace

SampleWork::SampleWork(const FloatModel& model, std::span<const JudgedOutput> outputs, const Sample& sample,
                       const SessionOptions& options)
    : multiply_adds(model.layers.size()), bytes(sample.input_bytes()) {
  std::vector<std::string> names;
  for (const FloatLayer& layer : model.layers) names.push_back(layer.input);
  for (const FloatLayer& layer : model.layers)
    names.push_back(layer.is_product() ? layer.output : layer.input);
  for (const JudgedOutput& output : outputs) names.push_back(output.floats);
  SampleRunner runner(with_outputs(model.model, names), options);
  for (const NamedInputs& step : sample.steps) {
    const std::vector<Tensor> values = runner.step(step, names);
    const size_t count = model.layers.size();
    for (size_t i = 0; i < count; ++i) {
      const FloatLayer& layer = model.layers[i];
      if (layer.kind == FloatLayer::Kind::Table) continue;
      // Each weight is used once for each pixel, or each step of a sequence.
      const Tensor& value = values[layer.is_product() ? count + i : i];
      const int64_t channels = layer.is_product() ? layer.outputs() : value.shape().back();
      multiply_adds[i] += static_cast<double>(layer.weights.size()) * static_cast<double>(value.size()) /
                          static_cast<double>(channels);
    }
    for (size_t i = 2 * count; i < values.size(); ++i)
      bytes += 4 * static_cast<int64_t>(values[i].byte_size());
    total += kWorkOfRun;
  }
  total = std::accumulate(multiply_adds.begin(), multiply_adds.end(), total);
}

int64_t SampleWork::samples_within(double work, int64_t fewest, int64_t most) const {
  constexpr double kMostBytes = 256 << 20;
  const double count = std::min(work / total, kMostBytes / static_cast<double>(bytes));
  return static_cast<int64_t>(
      std::clamp<double>(count, static_cast<double>(fewest), static_cast<double>(most)));
}

SearchResult search_for_recipe(const SearchTask& task) { return RecipeSearch(task).run(); }

}  // namespace tercel
