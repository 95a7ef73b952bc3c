// The best classes among a classifier's scores.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/json/json_writer.h"
#include "tercel/model.h"
#include "tercel/value.h"

namespace tercel {

struct Ranking {
  /// Both are [samples, k].
  TopK best;
  /// By class. Empty if the classes have no names.
  std::vector<std::string> labels;
};

/// A ranking for each output that holds scores, one for each label if the model has labels. Throws if none
/// does.
std::vector<std::optional<Ranking>> rank_outputs(std::span<const Value> outputs, std::int64_t k,
                                                 const Model& model);

/// The best class in each output that has a score for each of the model's labels. No output need have them.
std::vector<std::optional<Ranking>> label_outputs(std::span<const Value> outputs, const Model& model);

/// The samples go by their `sources` if each has one, and otherwise by their numbers.
void print_ranking(const std::string& name, const Ranking& ranking, std::span<const std::string> sources);
void write_ranking(JsonWriter& json, const Ranking& ranking);

}  // namespace tercel
