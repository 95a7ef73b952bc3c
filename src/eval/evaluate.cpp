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
#include "eval/class_order.h"
#include "eval/class_reader.h"

namespace tercel {
namespace {

/// The rows that one thread scores at a time.
struct ScoringJob {
  RowFeed::Rows features;
  /// One for each row, if the rows are steps. The three lists below leave out those that are not scored.
  std::vector<BatchPredictor::StepRole> roles;
  std::vector<RowPlace> places;
  std::vector<int64_t> labels;
  std::vector<double> targets;
  double progress = 0;
  std::future<Tensor> results;
};

/// Gathers rows into jobs, scores several at once, and adds up their results in the order of the rows.
class Scorer {
 public:
  Scorer(const BatchPredictor& model, ClassReader& classes, const EvalOptions& options, bool takes_steps,
         Evaluation& result)
      : model_(model),
        classes_(classes),
        options_(options),
        result_(result),
        threads_(takes_steps           ? 1
                 : options.threads > 0 ? options.threads
                                       : usable_cores()) {
    if (takes_steps) stream_ = model.new_stream();
    // About a millisecond of reading, next to which starting a thread costs little.
    constexpr int64_t kJobValues = 65536;
    constexpr int64_t kMostRows = 4096;
    const int64_t widest = std::max(model.feed().row_length(), model.width());
    // A new thread has cold caches, so it also gets a few pictures.
    const int64_t fewest = std::clamp<int64_t>(16 * kJobValues / widest, 1, 4);
    job_rows_ = round_up(std::clamp(kJobValues / widest, fewest, kMostRows), model.batch());
  }
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer() { is_abandoned_ = true; }

  void add(const Row& row, double progress) {
    model_.feed().add(row, job_.features);
    if (stream_) job_.roles.push_back({row.starts_recording, row.is_scored});
    if (row.is_scored) {
      job_.places.push_back(row.place);
      job_.labels.push_back(row.label);
      job_.targets.insert(job_.targets.end(), row.targets.begin(), row.targets.end());
    }
    job_.progress = progress;
    if (job_.features.count == job_rows_ || !row.shape.empty()) start_job();
  }

  void finish() {
    if (job_.features.count > 0) start_job();
    while (!running_.empty()) collect_job();
  }

 private:
  void start_job() {
    if (std::ssize(running_) == threads_) collect_job();
    const auto score = [this, features = job_.features, roles = std::move(job_.roles)] {
      const auto stop_if_abandoned = [this] {
        if (is_abandoned_) fail(ErrorCode::Cancelled, "the evaluation was abandoned");
      };
      const RunWatch watch(stop_if_abandoned);
      return stream_ ? model_.predict_steps(features, roles, *stream_) : model_.predict(features);
    };
    job_.results = std::async(threads_ > 1 ? std::launch::async : std::launch::deferred, score);
    running_.push_back(std::exchange(job_, {}));
  }

  void collect_job() {
    ScoringJob& job = running_.front();
    constexpr std::chrono::milliseconds kPatience{20};
    RunWatch::check_caller();
    while (job.results.wait_for(kPatience) == std::future_status::timeout) RunWatch::check_caller();
    const Tensor results = job.results.get();
    for (size_t row = 0; row < job.places.size(); ++row) {
      if (result_.mode == DataMode::Regression) {
        judge_targets(job.places[row], row_of(job.targets, row), row_of(results.values<double>(), row));
      } else {
        judge_class(job.places[row], job.labels[row],
                    classes_.read(results, row, job.labels[row], job.places[row]));
      }
    }
    scored_ += std::ssize(job.places);
    if (options_.on_progress) options_.on_progress(scored_, job.progress);
    running_.pop_front();
  }

  std::span<const double> row_of(std::span<const double> matrix, size_t row) const {
    return matrix.subspan(row * model_.width(), model_.width());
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
  ClassReader& classes_;
  const EvalOptions& options_;
  Evaluation& result_;
  int threads_;
  /// Carries the state from one job to the next, so these run in turn.
  std::optional<Stream> stream_;
  int64_t job_rows_ = 0;
  int64_t scored_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  ScoringJob job_;
  /// A future waits for its thread when it is destroyed, so that an error leaves none running.
  std::deque<ScoringJob> running_;
};

}  // namespace

Evaluation evaluate(const Session& session, const DataSet& data, const EvalOptions& options) {
  std::vector<RowInput> inputs = options.inputs;
  for (size_t i = inputs.size(); i < session.inputs().size(); ++i)
    inputs.push_back({session.inputs()[i], {0}});
  const BatchPredictor model(session, inputs, options.output, data);
  const bool is_binary = !options.mode && options.threshold && model.gives_one_score();
  const ChosenRules chosen =
      choose_row_rules(model, data, is_binary ? DataMode::Binary : options.mode, options.labels);
  const RowRules& rules = chosen.rules;
  Evaluation result{.mode = rules.mode.value_or(DataMode::Categorical),
                    .labels = rules.labels,
                    .confusion = Confusion(rules.labels.size())};
  ClassReader classes(model, data, chosen, options.threshold);
  Scorer scorer(model, classes, options, data.form().series.step > 0, result);
  result.counts = data.read(rules, [&](const Row& row, double progress) { scorer.add(row, progress); });
  scorer.finish();
  classes.finish();
  if (chosen.is_order_guessed) check_class_order(result.confusion, result.labels, result.counts.rows);
  return result;
}

}  // namespace tercel
