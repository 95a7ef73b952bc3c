// One side of a comparison: a model, and the values inside it that may have a counterpart.
#pragma once

#include "optimize/analysis.h"

namespace tercel {

struct InnerValue {
  std::string name;
  /// Of a value that was rounded to integers: its name before that.
  std::string unrounded_name;
  /// The type of the node that computes it, if any rounding is left aside.
  std::string type;
  /// The most layers with weights on a path from an input to here.
  int64_t depth = 0;
  /// It only has another value's elements in another shape, order or type.
  bool is_rearranged = false;
};

class ComparedModel {
 public:
  explicit ComparedModel(ModelDef definition);

  bool is_output(const std::string& value) const;

  /// What lies between a value and the nearest of `known` before it.
  struct Stretch {
    std::vector<std::string> sources;
    /// The node that matters most: one with weights, or else the last that computes something.
    const Node* layer = nullptr;
  };
  Stretch stretch_before(const std::string& value, const std::unordered_set<std::string>& known) const;

  /// The model in which whatever reads one of `names` reads a new input instead. Returns their names too.
  std::pair<ModelDef, std::vector<std::string>> cut_at(std::span<const std::string> names) const;

  ModelDef model;
  Analysis analysis;
  /// The floats that depend on an input, in order. Where one is rounded at once, only the rounded form
  /// counts.
  std::vector<InnerValue> values;
  bool is_quantized = false;
  bool has_halves = false;

 private:
  void list_values();
  /// Fills in what `node`, a DequantizeLinear, stands for. False if another value has that already.
  bool describe_rounded(const Node& node, InnerValue& value);
  const Node* producer(const std::string& value) const;
  std::string first_copy_of(const std::string& value) const;

  std::unordered_map<std::string, size_t> producers_;
  /// Quantisers often give each reader a DequantizeLinear of its own. This has the first for each input, and
  /// for the outputs of the others.
  std::unordered_map<std::string, std::string> first_for_bytes_;
  std::unordered_map<std::string, std::string> first_copies_;
};

}  // namespace tercel
