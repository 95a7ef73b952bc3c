#include "eval/evaluate.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <utility>

#include "base/arithmetic.h"
#include "base/cpu_count.h"
#include "base/error.h"
#include "base/run_watch.h"
#include "eval/row_rules.h"
#include "tensor/convert.h"

namespace tercel {
namespace {

/// The rows that one thread scores at a time.
struct ScoringJob {
  Tensor features;
  std::vector<RowPlace> places;
  std::vector<int64_t> labels;
  std::vector<double> targets;
  double progress = 0;
  std::future<Tensor> results;
};

struct ClassAnswer {
  std::optional<int64_t> label;
  std::optional<double> score;
  /// How far the score is above that of the right class.
  double lead = 0;
};

ClassAnswer answer_from_scores(std::span<const double> scores, int64_t expected) {
  if (std::any_of(scores.begin(), scores.end(), [](double score) { return std::isnan(score); })) return {};
  if (scores.size() == 1) {
    const bool is_second = scores[0] >= 0.5;
    return {is_second ? 1 : 0, is_second ? scores[0] : 1 - scores[0], std::abs(2 * scores[0] - 1)};
  }
  const auto best = std::max_element(scores.begin(), scores.end());
  return {best - scores.begin(), *best, *best == scores[expected] ? 0 : *best - scores[expected]};
}

/// Gathers rows into jobs, scores several at once, and adds up their results in the order of the rows.
class Scorer {
 public:
  Scorer(const BatchPredictor& model, const EvalOptions& options, Evaluation& result)
      : model_(model),
        options_(options),
        result_(result),
        threads_(options.threads > 0 ? options.threads : usable_cores()) {
    // About a millisecond of reading, next to which starting a thread costs little.
    constexpr int64_t kJobValues = 65536;
    constexpr int64_t kMostRows = 4096;
    const int64_t widest = std::max(model.layout().row_length(), model.width());
    job_rows_ = round_up(std::clamp<int64_t>(kJobValues / widest, 1, kMostRows), model.batch());
  }
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer() { is_abandoned_ = true; }

  void add(const Row& row, double progress) {
    const InputLayout& layout = model_.layout();
    if (job_.features.size() == 0)
      job_.features = Tensor::zeros({job_rows_, layout.row_length()}, layout.type());
    const int64_t offset = std::ssize(job_.places) * layout.row_length();
    store_row(row.features, layout.type(),
              skip_elements(layout.type(), job_.features.mutable_data(), offset));
    job_.places.push_back(row.place);
    job_.labels.push_back(row.label);
    job_.targets.insert(job_.targets.end(), row.targets.begin(), row.targets.end());
    job_.progress = progress;
    if (std::ssize(job_.places) == job_rows_) start_job();
  }

  void finish() {
    if (!job_.places.empty()) start_job();
    while (!running_.empty()) collect_job();
  }

 private:
  void start_job() {
    if (std::ssize(running_) == threads_) collect_job();
    const auto score = [this, features = job_.features, rows = std::ssize(job_.places)] {
      const auto stop_if_abandoned = [this] {
        if (is_abandoned_) fail(ErrorCode::Cancelled, "the evaluation was abandoned");
      };
      const RunWatch watch(stop_if_abandoned);
      return model_.predict(features, rows);
    };
    job_.results = std::async(threads_ > 1 ? std::launch::async : std::launch::deferred, score);
    running_.push_back(std::exchange(job_, {}));
  }

  void collect_job() {
    ScoringJob& job = running_.front();
    constexpr std::chrono::milliseconds kPatience{20};
    RunWatch::check();
    while (job.results.wait_for(kPatience) == std::future_status::timeout) RunWatch::check();
    const Tensor results = job.results.get();
    for (size_t row = 0; row < job.places.size(); ++row) {
      if (result_.mode == DataMode::Regression) {
        judge_targets(job.places[row], row_of(job.targets, row), row_of(results.values<double>(), row));
      } else {
        judge_class(job.places[row], job.labels[row], class_answer(results, row, job.labels[row]));
      }
    }
    scored_ += std::ssize(job.places);
    if (options_.on_progress) options_.on_progress(scored_, job.progress);
    running_.pop_front();
  }

  std::span<const double> row_of(std::span<const double> matrix, size_t row) const {
    return matrix.subspan(row * model_.width(), model_.width());
  }

  ClassAnswer class_answer(const Tensor& results, size_t row, int64_t expected) {
    if (results.type() == DataType::String) return {result_.labels.named(results.values<std::string>()[row])};
    const std::span<const double> values = row_of(results.values<double>(), row);
    if (model_.gives_class()) return {result_.labels.numbered(values[0])};
    if (values.size() == 1 && (values[0] < 0 || values[0] > 1)) ++result_.improbable;
    return answer_from_scores(values, expected);
  }

  void judge_class(const RowPlace& place, int64_t expected, const ClassAnswer& answer) {
    result_.confusion.add(expected, answer.label);
    if (answer.label == expected) return;
    if (!answer.label) ++result_.unanswered;
    result_.worst.offer({.place = place,
                         .badness = answer.label ? answer.lead : HUGE_VAL,
                         .expected = static_cast<double>(expected),
                         .predicted = answer.label ? static_cast<double>(*answer.label) : std::nan(""),
                         .score = answer.score});
  }

  void judge_targets(const RowPlace& place, std::span<const double> targets, std::span<const double> values) {
    result_.errors.add(targets, values);
    MissedRow miss{.place = place};
    for (size_t i = 0; i < targets.size() && !std::isnan(miss.predicted); ++i) {
      const double error = std::isnan(values[i]) ? HUGE_VAL : std::abs(values[i] - targets[i]);
      if (error >= miss.badness) miss = {place, error, targets[i], values[i]};
    }
    if (std::isnan(miss.predicted)) ++result_.unanswered;
    if (miss.badness > 0) result_.worst.offer(miss);
  }

  const BatchPredictor& model_;
  const EvalOptions& options_;
  Evaluation& result_;
  int threads_;
  int64_t job_rows_ = 0;
  int64_t scored_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  ScoringJob job_;
  /// A future waits for its thread when it is destroyed, so that an error leaves none running.
  std::deque<ScoringJob> running_;
};

}  // namespace

Evaluation evaluate(const Session& session, const DataSet& data, const EvalOptions& options) {
  const BatchPredictor model(session, data);
  const RowRules rules = choose_row_rules(model, data, options.mode, options.labels);
  Evaluation result{.mode = rules.mode.value_or(DataMode::Categorical),
                    .labels = rules.labels,
                    .confusion = Confusion(rules.labels.size())};
  Scorer scorer(model, options, result);
  result.counts = data.read(rules, [&](const Row& row, double progress) { scorer.add(row, progress); });
  scorer.finish();
  return result;
}

}  // namespace tercel
