#include "cli/common/ranking.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/table.h"
#include "cli/common/values.h"
#include "eval/output_meaning.h"
#include "graph/model_access.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct ClassScores {
  /// [samples, classes]
  Tensor table;
  std::vector<std::string> keys;
};

/// The classes lie along the last axis, not counting what a global pool leaves behind, as in [1, 1000, 1, 1].
std::optional<ClassScores> scores_in_tensor(const Tensor& tensor) {
  if (!is_number(tensor.type()) || tensor.rank() == 0) return std::nullopt;
  Shape shape = tensor.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (shape.back() == 0) return std::nullopt;
  return ClassScores{tensor.reshape({tensor.size() / shape.back(), shape.back()})};
}

/// What ZipMap gives: for each sample, a map from the same classes to their scores.
std::optional<ClassScores> scores_in_maps(std::span<const Value> maps) {
  ClassScores scores;
  std::vector<float> all;
  for (const Value& map : maps) {
    if (map.kind() != Value::Kind::Map || map.map_values().type() != DataType::Float32) return std::nullopt;
    std::vector<std::string> keys(map.map_keys().size());
    for (int64_t i = 0; i < std::ssize(keys); ++i) keys[i] = key_text(map.map_keys(), i);
    if (&map != maps.data() && keys != scores.keys) return std::nullopt;
    scores.keys = std::move(keys);
    const std::span<const float> values = map.map_values().values<float>();
    all.insert(all.end(), values.begin(), values.end());
  }
  if (all.empty()) return std::nullopt;
  scores.table = Tensor(all, {std::ssize(maps), std::ssize(scores.keys)});
  return scores;
}

/// Integers count as scores only in a model that gives no floats. Beside floats, they are the chosen classes.
std::vector<std::optional<ClassScores>> scores_in_outputs(std::span<const Value> outputs) {
  std::vector<std::optional<ClassScores>> all;
  for (const Value& output : outputs) {
    all.push_back(output.kind() == Value::Kind::Tensor     ? scores_in_tensor(output.tensor())
                  : output.kind() == Value::Kind::Sequence ? scores_in_maps(output.items())
                                                           : std::nullopt);
  }
  const auto has_floats = [](const auto& scores) { return scores && is_float(scores->table.type()); };
  if (std::any_of(all.begin(), all.end(), has_floats)) {
    std::replace_if(all.begin(), all.end(), std::not_fn(has_floats), std::nullopt);
  }
  return all;
}

/// A single score is the probability of the second of two classes, which wins from 0.5 upwards.
std::optional<TopK> rank_two_classes(const Tensor& table, int64_t k) {
  if (table.shape().back() != 1 || !is_float(table.type())) return std::nullopt;
  const Tensor probabilities = table.cast(DataType::Float64);
  std::vector<double> scores;
  std::vector<int64_t> classes;
  for (const double second : probabilities.values<double>()) {
    if (!(second >= 0 && second <= 1)) return std::nullopt;
    const int64_t best = second >= 0.5 ? 1 : 0;
    for (int64_t place = 0; place < std::min<int64_t>(k, 2); ++place) {
      classes.push_back(best ^ place);
      scores.push_back(classes.back() == 1 ? second : 1 - second);
    }
  }
  const Shape shape{table.size(), std::min<int64_t>(k, 2)};
  return TopK{Tensor(scores, shape).cast(table.type()), Tensor(classes, shape)};
}

bool has_ranking(const std::vector<std::optional<Ranking>>& rankings) {
  return std::any_of(rankings.begin(), rankings.end(),
                     [](const auto& ranking) { return ranking.has_value(); });
}

std::vector<std::optional<Ranking>> rank_scores(const std::vector<std::optional<ClassScores>>& all, int64_t k,
                                                const Model& model) {
  const std::vector<std::string> labels = model.labels();
  std::vector<std::optional<Ranking>> rankings;
  for (const std::optional<ClassScores>& scores : all) {
    std::optional<Ranking>& ranking = rankings.emplace_back();
    if (scores && (labels.empty() || scores->table.shape().back() == std::ssize(labels))) {
      ranking = Ranking{scores->table.top_k(k), labels.empty() ? scores->keys : labels};
    }
  }
  if (labels.size() != 2 || has_ranking(rankings)) return rankings;
  with_analysis(ModelAccess::definition(model), [&](const Analysis& analysis) {
    for (size_t i = 0; i < all.size(); ++i) {
      // A logit is no probability, even where it happens to lie between 0 and 1.
      if (meaning_of(analysis, analysis.graph.outputs[i].name).kind == OutputMeaning::Kind::Margin) continue;
      const std::optional<ClassScores>& scores = all[i];
      if (const auto best = scores ? rank_two_classes(scores->table, k) : std::nullopt) {
        rankings[i] = Ranking{*best, labels};
      }
    }
  });
  return rankings;
}

}  // namespace

std::vector<std::optional<Ranking>> rank_outputs(std::span<const Value> outputs, int64_t k,
                                                 const Model& model) {
  const std::vector<std::string> labels = model.labels();
  const std::vector<std::optional<ClassScores>> all = scores_in_outputs(outputs);
  std::vector<std::optional<Ranking>> rankings = rank_scores(all, k, model);
  if (has_ranking(rankings)) return rankings;
  std::vector<std::string> counts;
  for (const std::optional<ClassScores>& scores : all) {
    if (scores) counts.push_back(std::to_string(scores->table.shape().back()));
  }
  if (counts.empty())
    fail(ErrorCode::InvalidArgument, "--top needs an output with scores, but there is none");
  if (labels.size() == 2 && counts == std::vector<std::string>{"1"}) {
    fail(ErrorCode::InvalidArgument,
         "one score for two labels must be a probability from 0 to 1; end the model with a sigmoid");
  }
  fail(ErrorCode::InvalidArgument, "the model scores {} classes, but has {}; give one for each with --labels",
       join(counts, " or "), counted(std::ssize(labels), "label"));
}

std::vector<std::optional<Ranking>> label_outputs(std::span<const Value> outputs, const Model& model) {
  if (model.labels().empty()) return {};
  return rank_scores(scores_in_outputs(outputs), 1, model);
}

void print_ranking(const std::string& name, const Ranking& ranking, std::span<const std::string> sources) {
  const std::span<const int64_t> classes = ranking.best.indices.values<int64_t>();
  const int64_t k = ranking.best.indices.shape().back();
  const bool has_labels = !ranking.labels.empty();
  const bool has_sources = std::ssize(sources) * k == std::ssize(classes);
  std::vector<Table::Column> columns{
      has_sources ? Table::Column{"sample"} : number_column("sample"), number_column("class"), {"score"}};
  if (has_labels) columns.insert(columns.end() - 1, {"label"});
  Table table(columns);
  for (int64_t i = 0; i < std::ssize(classes); ++i) {
    std::vector<std::string> row{i % k != 0    ? ""
                                 : has_sources ? sources[i / k]
                                               : std::to_string(i / k),
                                 std::to_string(classes[i]), element_text(ranking.best.values, i)};
    if (has_labels) row.insert(row.end() - 1, ranking.labels[classes[i]]);
    table.add_row(std::move(row));
  }
  print_heading(fmt::format("{}: top {}", name, k));
  table.print();
}

void write_ranking(JsonWriter& json, const Ranking& ranking) {
  const std::span<const int64_t> classes = ranking.best.indices.values<int64_t>();
  const int64_t k = ranking.best.indices.shape().back();
  const auto write_class = [&](int64_t i) {
    json.key("class").integer(classes[i]);
    if (!ranking.labels.empty()) json.key("label").string(ranking.labels[classes[i]]);
    json.key("score").element(ranking.best.values, i);
  };
  json.array([&] {
    for (int64_t first = 0; first < std::ssize(classes); first += k) {
      json.array([&] {
        for (int64_t i = first; i < first + k; ++i) json.object([&] { write_class(i); });
      });
    }
  });
}

}  // namespace tercel
