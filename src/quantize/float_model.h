// The model that is to be quantised, and its layers with weights.
#pragma once

#include <optional>

#include "optimize/analysis.h"
#include "tensor/shape.h"

namespace tercel {

struct FloatLayer {
  enum class Kind {
    /// These two can multiply integers.
    Convolution,
    Matrix,
    /// A Gather of rows, as of an embedding.
    Table,
    /// Only its weights can be narrow.
    Other,
  };

  Kind kind = Kind::Other;
  std::string name;
  std::string type;
  size_t node = 0;
  /// The input of the node that takes the weights.
  size_t position = 1;
  /// The Add that gives a MatMul its bias.
  std::optional<size_t> bias_node;
  std::string input;
  std::string output;
  Tensor weights;
  /// Empty if the layer has no place for one.
  std::vector<float> bias;
  /// Of the weights: 0 or 1. The other of the two runs over the inputs of a group.
  int64_t output_axis = 0;
  int64_t groups = 1;
  /// Some outputs see zeros in place of a part of the input.
  bool is_padded = false;

  bool is_product() const { return kind == Kind::Convolution || kind == Kind::Matrix; }
  int64_t outputs() const { return weights.shape()[output_axis]; }
  int64_t inputs() const { return weights.shape()[1 - output_axis] * groups; }
  /// Where a product's input and output have their channels.
  int64_t channel_axis() const { return kind == Kind::Matrix ? -1 : 1; }

  /// Calls `visit(position, output channel, input channel)` for each weight, in order.
  template <class Visit>
  void for_each_weight(const Visit& visit) const {
    const auto [rows, columns, taps] = split_at_axis(weights.shape(), 1);
    int64_t i = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t first_input = row / (rows / groups) * columns;
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t tap = 0; tap < taps; ++tap, ++i)
          output_axis == 0 ? visit(i, row, first_input + column) : visit(i, column, row);
      }
    }
  }
};

/// A model with its batch normalisations folded, its weights in float32, and an opset that has QDQ by
/// channel.
class FloatModel {
 public:
  /// Throws if `original` is already quantised, or has no weights to quantise.
  FloatModel(const ModelDef& original, int64_t oldest_opset);

  const std::vector<Node>& nodes() const { return model.graph.nodes; }
  const ValueInfo& info(const std::string& value) const { return analysis.facts.at(value); }
  bool is_constant(const std::string& value) const { return info(value).constant.has_value(); }
  bool is_output(const std::string& value) const;
  /// The nodes that use a value's elements, and not only its shape.
  std::span<const size_t> readers(const std::string& value) const;
  /// The one such node, if there is one and the value is no output.
  const Node* sole_reader(const std::string& value) const;
  const Node* producer(const std::string& value) const;
  /// The layer whose product that node computes, or null.
  const FloatLayer* product_at(size_t node) const;
  size_t index_of(const FloatLayer& layer) const { return &layer - layers.data(); }

  ModelDef model;
  Analysis analysis;
  /// In the order of their nodes.
  std::vector<FloatLayer> layers;
  bool is_transformer = false;
  /// Products inside an If, a Loop or a Scan, which stay as they are.
  bool has_inner_products = false;

 private:
  void find_layers(size_t index);
  void find_product(FloatLayer& layer) const;

  std::unordered_map<std::string, std::vector<size_t>> readers_;
  std::unordered_map<std::string, size_t> producers_;
};

}  // namespace tercel
