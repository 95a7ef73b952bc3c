#include "eval/class_reader.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace tercel {

ClassReader::ClassReader(const BatchPredictor& model, const DataSet& data, const ChosenRules& chosen,
                         std::optional<double> threshold)
    : model_(model), data_(data), chosen_(chosen) {
  const bool is_regression = chosen.rules.mode == DataMode::Regression;
  if (is_regression || !model.gives_one_score()) {
    if (!threshold) return;
    fail(ErrorCode::InvalidArgument, "--threshold is for one score that tells two classes apart, but {}",
         model.gives_one_score()
             ? "the mode is regression"
             : fmt::format("output '{}' is {}", model.output_name(),
                           model.gives_class() ? "a class" : counted(model.width(), "score")));
  }
  if (threshold) {
    threshold_ = rounded_threshold(*threshold, model.output_type());
  } else if (model.meaning().kind == OutputMeaning::Kind::Margin) {
    ask_for_threshold("it comes from a linear layer or an SVM, with no sigmoid after that");
  } else if (model.meaning().kind != OutputMeaning::Kind::Probability) {
    evidence_.emplace();
  }
}

ClassAnswer ClassReader::read(const Tensor& results, size_t row, int64_t expected, const RowPlace& place) {
  if (results.type() == DataType::String)
    return {chosen_.rules.labels.named(results.values<std::string>()[row])};
  const std::span<const double> scores =
      results.values<double>().subspan(row * model_.width(), model_.width());
  if (std::any_of(scores.begin(), scores.end(), [](double score) { return std::isnan(score); })) return {};
  if (model_.gives_class()) return from_number(scores[0], place);
  if (scores.size() == 1) return from_one_score(scores[0], expected, place);
  const auto best = std::max_element(scores.begin(), scores.end());
  return {best - scores.begin(), *best, *best == scores[expected] ? 0 : *best - scores[expected]};
}

ClassAnswer ClassReader::from_number(double number, const RowPlace& place) const {
  const Labels& labels = chosen_.rules.labels;
  if (model_.classes() > 0 && number >= 0 && number < static_cast<double>(labels.size()))
    return {static_cast<int64_t>(number)};
  const std::optional<int64_t> label = labels.numbered(number);
  if (label || !chosen_.is_order_guessed) return {label};
  // The data lacks some class, so those after it would each be taken for another.
  fail(
      ErrorCode::InvalidArgument,
      "{}: the model gives the class {}, but the data has {}: {}; name the model's classes, in order from 0, "
      "with --labels",
      data_.place_text(place), number, counted(labels.size(), "label"), quoted_names(labels.names()));
}

ClassAnswer ClassReader::from_one_score(double score, int64_t expected, const RowPlace& place) {
  if (threshold_) return {score >= *threshold_ ? 1 : 0, score, std::abs(score - *threshold_)};
  if (evidence_) {
    if (score < 0 || score > 1)
      ask_for_threshold(fmt::format("it is {:.6g} for {}", score, data_.place_text(place)));
    evidence_->add(score, expected);
  }
  const bool is_second = score >= kEvenOdds;
  return {is_second ? 1 : 0, is_second ? score : 1 - score, std::abs(2 * score - 1)};
}

void ClassReader::finish() const {
  if (!evidence_) return;
  if (const std::optional<std::string> objection = evidence_->objection()) ask_for_threshold(*objection);
  data_.options().on_note(fmt::format("output '{}' behaves as a probability, so it is cut at 0.5{}",
                                      model_.output_name(),
                                      data_.options().advice("; --threshold gives another cut")));
}

void ClassReader::ask_for_threshold(std::string_view reason) const {
  fail(ErrorCode::InvalidArgument, "output '{}' is one score that is not shown to be a probability: {}; {}{}",
       model_.output_name(), reason, kThresholdAdvice,
       data_.kind() == DataSet::Kind::Names ? "" : ", or --mode regression if the answers are not classes");
}

}  // namespace tercel
