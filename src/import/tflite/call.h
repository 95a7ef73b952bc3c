// One operator, as its converter sees it.
#pragma once

#include "import/tflite/walker.h"

namespace tercel {

class TfliteCall {
 public:
  TfliteCall(const TfliteOperator& called, const TfliteSubgraph& subgraph,
             std::vector<std::optional<TfliteValue>> inputs, TfliteWalker& owner);

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return results_.size(); }
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i]; }
  /// These throw if there is none at that position.
  const TfliteValue& input(size_t i) const;
  const TfliteTensor& input_tensor(size_t i) const;
  const TfliteTensor& output_tensor(size_t i = 0) const;

  /// See `TfliteValue::as_stored` and `as_real`.
  GraphValue stored(size_t i, const Ints& order = {}) const;
  GraphValue real(size_t i, const Ints& order = {}) const;
  /// Input `i`, which must have as many axes, with its axes in the order `permutation` and stored so.
  GraphValue real_permuted(size_t i, const Ints& permutation) const;
  /// As [batch, channels, ...], from channels-last data with this many axes.
  GraphValue image(size_t i, int64_t rank = 4) const;
  /// The layout in which these inputs are best combined, with as many axes as they broadcast to.
  Ints common_order(const std::vector<size_t>& positions) const;
  /// As stored, but quantised as the output is.
  GraphValue stored_like_output(size_t i, const Ints& order = {}) const;

  /// Integers such as sizes, as int64. They need not be constant.
  GraphValue sizes(size_t i) const;
  std::optional<Ints> known_ints(size_t i) const;
  /// Refuses the operator unless they are known. `role` names them.
  Ints constant_ints(size_t i, std::string_view role) const;
  int64_t constant_int(size_t i, std::string_view role) const;

  /// A scalar of the type of `like`.
  GraphValue scalar_like(const GraphValue& like, double value, std::string_view role = "number") const;
  /// Applies the option `activation`, unless quantising the output does the same.
  GraphValue activated(const GraphValue& y) const;

  /// `y` quantised, if the output is.
  GraphValue to_stored(const GraphValue& y, size_t i = 0) const;
  void set_stored(const GraphValue& y, size_t i = 0);
  void set_real(const GraphValue& y, size_t i = 0) { set_stored(to_stored(y, i), i); }
  void set_value(TfliteValue value, size_t i = 0);
  /// Throws unless each output has been set.
  std::vector<TfliteValue> results() &&;

  const TfliteOperator& op;
  const TfliteOptions& options;
  TfliteWalker& walker;
  GraphBuilder& graph;

 private:
  const TfliteSubgraph& subgraph_;
  std::vector<std::optional<TfliteValue>> inputs_;
  std::vector<std::optional<TfliteValue>> results_;
};

/// The way back from `TfliteCall::image`.
GraphValue channels_last_again(const GraphValue& image);
/// Applies the activation with this number in TensorFlow Lite's schema.
GraphValue apply_tflite_activation(const TfliteCall& call, int64_t activation, const GraphValue& y);

}  // namespace tercel
