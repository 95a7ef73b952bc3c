#include "quantize/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/difference.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// A regression's error may grow by this share for each point.
constexpr double kGrowthInPoint = 0.05;
/// An output of fewer numbers has no direction for a cosine to measure.
constexpr int64_t kShortestVector = 8;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// One standard error above the mean, since other rows will give another.
double mean_with_allowance(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto count = static_cast<double>(values.size());
  return mean + std::sqrt(squares / std::max(count - 1, 1.0) / count);
}

/// The share of right answers that would be lost if any row could have had any of the changes. With few rows,
/// it sees a danger that no row happened to meet.
double expected_loss(std::span<const double> margins, std::vector<double> changes) {
  std::ranges::sort(changes);
  std::vector<double> losses;
  for (const double margin : margins) {
    const auto right = static_cast<double>(changes.end() - std::ranges::upper_bound(changes, -margin));
    losses.push_back((margin > 0 ? 1 : 0) - right / static_cast<double>(changes.size()));
  }
  return margins.empty() ? 0 : mean_of(losses);
}

/// The standard error of a loss, if rows like these change class as often as their probabilities move.
double chance_of(std::span<const double> margins, std::span<const double> changes) {
  const auto probability = [](double margin) { return 1 / (1 + std::exp(-margin)); };
  double moved = 0;
  for (size_t i = 0; i < margins.size(); ++i)
    moved += std::abs(probability(margins[i] + changes[i]) - probability(margins[i]));
  return margins.empty() ? 0 : std::sqrt(moved) / static_cast<double>(margins.size());
}

std::string nearest_floats(const Analysis& analysis, std::string value) {
  const std::vector<Node>& nodes = analysis.graph.nodes;
  const auto is_computed = [&](const std::string& name) {
    return !name.empty() && !analysis.facts.at(name).constant;
  };
  for (auto node = nodes.rbegin(); node != nodes.rend() && !is_float(analysis.facts.at(value).type); ++node) {
    if (std::ranges::count(node->outputs, value) == 0) continue;
    const auto input = std::ranges::find_if(node->inputs, is_computed);
    if (input != node->inputs.end()) value = *input;
  }
  return value;
}

/// Strings become numbers that are equal only where they are.
std::vector<double> numbers_in(const Tensor& tensor) {
  if (tensor.type() != DataType::String) return to_vector<double>(tensor);
  std::vector<double> numbers;
  for (const std::string& text : tensor.values<std::string>())
    numbers.push_back(static_cast<double>(std::hash<std::string>()(text) % (uint64_t{1} << 52)));
  return numbers;
}

}  // namespace

std::vector<JudgedOutput> judged_outputs(const Analysis& analysis, std::span<const ValueSpec> specs,
                                         int64_t labels) {
  std::vector<JudgedOutput> outputs;
  for (const ValueSpec& spec : specs) {
    const ValueInfo& info = analysis.facts.at(spec.name);
    if (info.kind != TypeKind::Tensor || info.optional) continue;
    const std::string floats = nearest_floats(analysis, spec.name);
    const bool is_probability = meaning_of(analysis, floats).kind == OutputMeaning::Kind::Probability;
    const bool is_row = info.shape && !info.shape->empty() && info.shape->size() <= 2;
    const bool has_labels = is_row && labels > 1 && info.shape->back().is(labels);
    outputs.push_back({spec.name, floats, is_probability, has_labels || (is_row && is_probability)});
  }
  return outputs;
}

Judge::Judge(SampleRunner& floats, std::span<const JudgedOutput> outputs, std::span<const Sample> samples,
             SampleReader* answers, std::optional<double> threshold)
    : outputs_(outputs), samples_(samples), answers_(answers), threshold_(threshold) {
  for (const JudgedOutput& output : outputs) names_.push_back(output.name);
  for (const JudgedOutput& output : outputs) names_.push_back(output.floats);
  expected_ = results_of(floats);
  if (!answers) return;
  std::vector<Tensor> firsts;
  for (const auto& steps : expected_) firsts.push_back(steps.back().front());
  answers->check_answers(samples, firsts);
}

Judge::Results Judge::results_of(SampleRunner& runner) const {
  Results results;
  for (const Sample& sample : samples_) results.push_back(runner.run(sample, names_));
  return results;
}

double Judge::error_of(SampleRunner& other) const {
  std::vector<Difference> differences(outputs_.size());
  for (size_t row = 0; row < samples_.size(); ++row) {
    const std::vector<std::vector<Tensor>> steps = other.run(samples_[row], names_);
    for (size_t step = 0; step < steps.size(); ++step) {
      for (size_t i = 0; i < outputs_.size(); ++i) {
        const std::vector<double> a = numbers_in(expected_[row][step][outputs_.size() + i]);
        std::vector<double> b = numbers_in(steps[step][outputs_.size() + i]);
        b.resize(a.size());
        // Sure answers hide the damage, and their logarithms show it.
        const auto odds = [](double p) { return std::log((p + 1e-4) / (1 - p + 1e-4)); };
        for (size_t k = 0; k < a.size(); ++k)
          outputs_[i].is_probability ? differences[i].add(odds(a[k]), odds(b[k]))
                                     : differences[i].add(a[k], b[k]);
      }
    }
  }
  double error = 0;
  for (const Difference& difference : differences) error += difference.relative() * difference.relative();
  return error;
}

Judgement Judge::judgement_of(SampleRunner& other) const {
  const Results results = results_of(other);
  Judgement judgement{std::ssize(samples_), answers_ ? answers_->mode() : std::nullopt};
  for (size_t i = 0; i < outputs_.size(); ++i) {
    double loss = loss_without_answers(i, results, judgement);
    if (i == 0 && judgement.mode)
      loss = judgement.mode == DataMode::Regression ? regression_loss(results, judgement)
                                                    : class_loss(results, judgement);
    judgement.loss = std::max(judgement.loss, std::isnan(loss) ? HUGE_VAL : loss);
  }
  return judgement;
}

/// One row in `calibration_rows` + 1 lies beyond them all, and is taken to be off by the outputs' usual
/// spread.
double Judge::risk_of_ranges(int64_t calibration_rows) const {
  if (!answers_ || answers_->mode() != DataMode::Regression) return 0;
  const auto answer_of = [&](size_t row) {
    return to_vector<double>(answers_->answer_in(expected_[row].back().front()));
  };
  Difference errors;
  Difference spread;
  for (size_t row = 0; row < samples_.size(); ++row) {
    errors.add<double>(samples_[row].targets, answer_of(row));
    spread.add<double>(answer_of(row), answer_of((row + samples_.size() / 2) % samples_.size()));
  }
  if (spread.mean_absolute() == 0) return 0;
  return spread.mean_absolute() / static_cast<double>(calibration_rows + 1) / errors.mean_absolute() /
         kGrowthInPoint;
}

/// How far the right class is ahead. Nothing if the output has no scores.
std::optional<double> Judge::margin_of(const Tensor& output, int64_t label) const {
  if (!is_float(output.type())) return std::nullopt;
  std::vector<double> scores = to_vector<double>(answers_->answer_in(output));
  const bool is_probability = outputs_.front().is_probability;
  if (scores.size() == 1) {
    if (!is_probability && !threshold_) return std::nullopt;
    const double cut = threshold_.value_or(kEvenOdds);
    scores = is_probability ? std::vector{(1 - scores[0] + 1e-7) * cut, scores[0] * (1 - cut)}
                            : std::vector{cut, scores[0]};
  }
  for (double& score : scores) score = is_probability ? std::log(score + 1e-7) : score;
  const double own = std::exchange(scores[label], -HUGE_VAL);
  const double margin = own - std::ranges::max(scores);
  return std::isfinite(margin) ? std::optional(margin) : std::nullopt;
}

double Judge::class_loss(const Results& results, Judgement& judgement) const {
  std::vector<double> before, after, losses, margins, changes;
  for (size_t row = 0; row < samples_.size(); ++row) {
    const Sample& sample = samples_[row];
    const Tensor& a = expected_[row].back().front();
    const Tensor& b = results[row].back().front();
    before.push_back(answers_->class_in(a, sample) == sample.label ? 1 : 0);
    after.push_back(answers_->class_in(b, sample) == sample.label ? 1 : 0);
    losses.push_back(before.back() - after.back());
    const std::optional<double> margin = margin_of(a, sample.label);
    if (const std::optional<double> moved = margin_of(b, sample.label); margin && moved) {
      margins.push_back(*margin);
      changes.push_back(*moved - *margin);
    }
  }
  judgement.before = mean_of(before);
  judgement.after = mean_of(after);
  const double observed = std::max(mean_of(losses), 0.0) + chance_of(margins, changes);
  return 100 * std::max({mean_with_allowance(losses), observed, expected_loss(margins, changes)});
}

double Judge::regression_loss(const Results& results, Judgement& judgement) const {
  std::vector<double> before, after, growths;
  for (size_t row = 0; row < samples_.size(); ++row) {
    const auto error_in = [&](const Results& all) {
      Difference difference;
      difference.add<double>(samples_[row].targets,
                             to_vector<double>(answers_->answer_in(all[row].back().front())));
      return difference.mean_absolute();
    };
    before.push_back(error_in(expected_));
    after.push_back(error_in(results));
    growths.push_back(after.back() - before.back());
  }
  judgement.before = mean_of(before);
  judgement.after = mean_of(after);
  // Few rows may all have moved towards their targets by luck, so the size of the moves counts too.
  double squares = 0;
  for (const double growth : growths) squares += growth * growth;
  const double growth =
      std::max(mean_of(growths), 0.0) + 2 * std::sqrt(squares) / static_cast<double>(growths.size());
  return growth == 0 ? 0 : growth / judgement.before / kGrowthInPoint;
}

double Judge::loss_without_answers(size_t output, const Results& results, Judgement& judgement) const {
  const Tensor& first = expected_.front().back()[output];
  const bool has_scores =
      outputs_[output].scores_classes ||
      (output == 0 && judgement.mode.value_or(DataMode::Regression) != DataMode::Regression);
  const bool has_classes = has_scores || !is_float(first.type());
  Difference all;
  std::vector<double> cosines, correlations, changes;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (size_t row = 0; row < samples_.size(); ++row) {
    Difference of_row;
    for (size_t step = 0; step < results[row].size(); ++step) {
      const Tensor& expected = expected_[row][step][output];
      const std::vector<double> a = numbers_in(expected);
      std::vector<double> b = numbers_in(results[row][step][output]);
      b.resize(a.size());
      all.add<double>(a, b);
      of_row.add<double>(a, b);
      for (const double value : a) lowest = std::min(lowest, value), highest = std::max(highest, value);
      const bool are_scores = is_float(expected.type());
      const size_t width = are_scores && expected.rank() > 0 ? expected.shape().back() : 1;
      for (size_t start = 0; has_classes && start < a.size(); start += width) {
        const auto class_in = [&](std::span<const double> values) {
          return are_scores ? static_cast<double>(
                                  best_class(values.subspan(start, width), threshold_.value_or(kEvenOdds)))
                            : values[start];
        };
        changes.push_back(class_in(a) == class_in(b) ? 0 : 1);
      }
    }
    cosines.push_back(of_row.cosine());
    correlations.push_back(of_row.correlation());
  }
  if (first.size() == 1) cosines = {all.cosine()};
  OutputAgreement& agreement = judgement.outputs.emplace_back(
      OutputAgreement{outputs_[output].name, mean_of(cosines), std::ranges::min(cosines), all.relative()});
  if (!changes.empty()) {
    agreement.changed_classes = mean_of(changes);
    // The rows that change are near a tie, and about half of those were wrong before.
    return 100 * mean_with_allowance(changes) / 2;
  }
  if (first.size() < kShortestVector)
    return all.largest() == 0 ? 0 : 100 * all.mean_absolute() / (highest - lowest);
  std::ranges::sort(correlations);
  return 100 * (1 - correlations[correlations.size() / 10]);
}

}  // namespace tercel
