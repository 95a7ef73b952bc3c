// One call of a layer, as its converter sees it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formats/keras/layer.h"
#include "import/keras/fake_quant.h"
#include "import/keras/mask.h"
#include "import/keras/types.h"

namespace tercel {

class KerasWalker;

struct KerasArguments {
  GraphValues inputs;
  std::map<std::string, GraphValues> named;
  KerasConfig options;
  /// Such a recurrent layer gives its results in the order of its input, whichever way it goes.
  bool is_half_of_bidirectional = false;
  /// If a wrapper quantises the layer's kernel: one for all of it, or one for each output channel.
  std::vector<FakeQuantGrid> kernel_grids;

  GraphValues all() const;
};

class LayerCall {
 public:
  LayerCall(const KerasLayer& called, KerasArguments arguments, TypeRule rule, KerasWalker& owner);

  /// Rounds those of `results` that are of the working type to the type that the layer gives.
  void round_results(GraphValues& results);

  /// Of the Keras that wrote the model.
  bool version_at_least(int major, int minor = 0) const;

  const GraphValues& inputs() const { return arguments_.inputs; }
  /// The only input: as it is, or in the working type. A `rank` that is given is checked.
  const GraphValue& raw_input(int64_t rank = -1) const;
  GraphValue input(int64_t rank = -1);
  /// The same as floats that hold it exactly, for a layer that only picks elements and keeps their type.
  GraphValue exact_input(int64_t rank = -1);
  /// The tensors of a keyword argument, if any. One that nothing takes makes the call unsupported.
  GraphValues take_all(const std::string& keyword);
  /// An argument that may be given by position or by keyword. It has no name if it is absent.
  GraphValue take(size_t position, const std::string& keyword);
  const KerasConfig& options() const { return arguments_.options; }
  bool is_half_of_bidirectional() const { return arguments_.is_half_of_bidirectional; }

  /// True if the call has the argument `mask`.
  bool is_given_mask() const { return is_given_mask_; }

  /// The next weight, in the working type. A size of -1 in `shape` allows any.
  Tensor weight(std::string_view role, const Shape& shape);
  /// The same, but holding nothing if the setting `flag`, which is true by default, is false.
  Tensor weight_if(std::string_view flag, std::string_view role, const Shape& shape);
  /// The constant for a kernel that is laid out as ONNX wants it. It is quantised if a wrapper says so.
  GraphValue kernel(std::string_view role, const Tensor& weight);
  /// `stored`, which is `x` in the layout that the product with that kernel needs, as its operand.
  GraphValue kernel_operand(const GraphValue& stored, const GraphValue& x);
  void skip_other_weights() { next_weight_ = layer.weights.size(); }
  /// Refuses weights and tensor arguments that the converter has left.
  void require_all_taken() const;

  /// A setting with a positive number for each of `count` axes, or one for all.
  Ints sizes(std::string_view key, int64_t count, Ints fallback = {}) const;
  bool is_channels_first() const;
  /// `x` stored as [batch, channels, ...], and the way back to the layer's `data_format`.
  GraphValue image(const GraphValue& x, int64_t spatial_rank);
  GraphValue from_image(const GraphValue& y) const;

  /// All arguments, for a layer that this one wraps. They count as taken.
  KerasArguments pass_on_arguments();
  /// Converts a layer that this one wraps. Nothing comes back if it has been refused.
  GraphValues apply(const KerasLayer& inner, KerasArguments arguments);

  const KerasLayer& layer;
  const KerasConfig& config;
  GraphBuilder& graph;
  KerasWalker& walker;
  KerasTypes types;

 private:
  void attach_given_masks();

  KerasArguments arguments_;
  size_t next_weight_ = 0;
  bool is_given_mask_ = false;
};

}  // namespace tercel
