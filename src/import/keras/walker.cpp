#include "import/keras/walker.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/keras/files/python_json.h"
#include "import/keras/layers/table.h"

namespace tercel {
namespace {

constexpr int kDeepestKerasNesting = 64;
/// Shared models within shared models multiply, so a small file could ask for a graph without end.
constexpr size_t kMostKerasCalls = 100'000;
constexpr size_t kMostKerasRefusals = 50;

/// Before 3.16, Keras 3 records these layers' own default, which is True, and overrides it to predict.
bool records_training_default(const LayerKind& kind, const KerasModel& model) {
  return kind.convert == convert_resizing || kind.convert == convert_center_crop ||
         (kind.convert == convert_augmentation && model.major_version == 3 && model.minor_version < 16);
}

void check_keras_settings(const KerasLayer& layer, const KerasConfig& options, const KerasModel& model) {
  const LayerKind& kind = kind_of(layer);
  if (options.get_bool("training", false) && !records_training_default(kind, model)) {
    unsupported("it is called with training=True, and Tercel only infers; remove that argument");
  }
  if (const std::string policy = keras_dtype_name(layer.config);
      policy.find("_from_") != std::string::npos || layer.config.has("quantization_config")) {
    unsupported("it is quantised; save the model before calling quantize()");
  }
  check_activation(layer.config);
}

void pass_mask_on(const KerasLayer& layer, MaskRule rule, const GraphValues& inputs, GraphValues& outputs) {
  if (rule == MaskRule::Own) return;
  SharedMask mask;
  for (const GraphValue& input : inputs) {
    if (!has_mask(input) || rule == MaskRule::Drops) continue;
    mask = rule == MaskRule::Keeps ? mask_on(input) : lost_mask(layer);
  }
  for (GraphValue& output : outputs) set_mask(output, mask);
}

}  // namespace

KerasDataFormats data_formats_in(const KerasLayer& layer) {
  const nlohmann::json& own = json_member(layer.config.json(), "data_format");
  KerasDataFormats formats{own == "channels_first", own == "channels_last"};
  for (const KerasLayer& inner : layer.layers) {
    const KerasDataFormats more = data_formats_in(inner);
    formats = {formats.has_first || more.has_first, formats.has_last || more.has_last};
  }
  return formats;
}

/// One use of one model. It keeps its own stack, since a chain of layers may be long.
class KerasWalker::ModelWalk {
 public:
  ModelWalk(KerasWalker& walker, const KerasLayer& parent, const GraphValues& inputs)
      : walker_(walker), parent_(parent), inputs_(inputs) {
    require(parent.inputs.empty() || parent.inputs.size() == inputs.size(), "it takes {}, but is given {}",
            counted(std::ssize(parent.inputs), "input"), inputs.size());
    for (size_t i = 0; i < parent.inputs.size(); ++i) results_[key_of(parent.inputs[i])] = {inputs[i]};
  }

  GraphValues outputs() {
    walker_.count_calls(parent_.outputs.size());
    GraphValues values;
    for (const KerasTensorRef& output : parent_.outputs) {
      evaluate(key_of(output));
      if (const GraphValue* value = result(output)) values.push_back(*value);
    }
    return values.size() == parent_.outputs.size() ? values : GraphValues();
  }

 private:
  /// The positions of a layer and of its call.
  using Key = std::pair<size_t, size_t>;

  Key key_of(const KerasTensorRef& tensor) const {
    require(tensor.layer < parent_.layers.size(), "a tensor comes from a layer that does not exist");
    const KerasLayer& layer = parent_.layers[tensor.layer];
    require(tensor.call < layer.calls.size(), "{} has no call {}", describe(layer), tensor.call);
    return {tensor.layer, tensor.call};
  }

  const KerasCall& call_of(Key key) const { return parent_.layers[key.first].calls[key.second]; }

  const GraphValue* result(const KerasTensorRef& tensor) const {
    const GraphValues& values = results_.at(key_of(tensor));
    if (values.empty()) return nullptr;
    require(tensor.output < values.size(), "{} has no output {}", describe(parent_.layers[tensor.layer]),
            tensor.output);
    return &values[tensor.output];
  }

  void push_sources(const std::vector<KerasOperand>& operands, std::vector<Key>& pending) const {
    for (size_t i = operands.size(); i-- > 0;) {
      if (operands[i].number) continue;
      const Key source = key_of(operands[i].tensor);
      if (results_.contains(source)) continue;
      require(!begun_.contains(source), "{} depends on its own output",
              describe(parent_.layers[source.first]));
      pending.push_back(source);
    }
  }

  void evaluate(Key wanted) {
    for (std::vector<Key> pending{wanted}; !pending.empty();) {
      const Key key = pending.back();
      if (begun_.insert(key).second && !results_.contains(key)) {
        for (const auto& [keyword, operands] : call_of(key).named_inputs) push_sources(operands, pending);
        push_sources(call_of(key).inputs, pending);
        continue;
      }
      if (!results_.contains(key)) results_[key] = convert(parent_.layers[key.first], call_of(key));
      pending.pop_back();
    }
  }

  /// False if one of them is unknown.
  bool gather(const std::vector<KerasOperand>& operands, GraphValues& values) const {
    for (const KerasOperand& operand : operands) {
      if (operand.number) {
        values.push_back(walker_.graph.number(*operand.number));
      } else if (const GraphValue* value = result(operand.tensor)) {
        values.push_back(*value);
      }
    }
    return values.size() == operands.size();
  }

  GraphValues convert(const KerasLayer& layer, const KerasCall& call) {
    require(layer.class_name != "InputLayer", "{} is not among the model's inputs", describe(layer));
    walker_.graph.set_scope(walker_.prefix_ + layer.name);
    size_t tensors = call.inputs.empty() && parent_.inputs.empty() ? inputs_.size() : call.inputs.size();
    for (const auto& [keyword, operands] : call.named_inputs) tensors += std::max<size_t>(operands.size(), 1);
    walker_.count_calls(std::max<size_t>(tensors, 1));
    KerasArguments arguments{.options = call.options};
    bool known = gather(call.inputs, arguments.inputs);
    for (const auto& [keyword, operands] : call.named_inputs)
      known = gather(operands, arguments.named[keyword]) && known;
    if (call.inputs.empty() && parent_.inputs.empty()) arguments.inputs = inputs_;
    if (known) return walker_.apply(layer, std::move(arguments));
    if (walker_.check(layer, call.options)) walker_.check_within(layer);
    return {};
  }

  KerasWalker& walker_;
  const KerasLayer& parent_;
  const GraphValues& inputs_;
  std::map<Key, GraphValues> results_;
  std::set<Key> begun_;
};

GraphValues KerasWalker::convert_root(GraphValues inputs) {
  root_inputs_ = inputs;
  GraphValues outputs;
  try {
    graph.set_scope(model.root.name);
    autocast(model, model.root, graph, inputs);
    outputs = apply_layers(model.root, inputs);
  } catch (const Error&) {
    // In an .h5 file, an unknown layer leaves the others of its nested model without weights.
    check_within(model.root);
    if (refusals_.empty()) throw;
  }
  if (refusals_.empty()) {
    states.finish();
    return outputs;
  }
  if (refusals_.size() == 1) unsupported("{}", refusals_.front());
  unsupported("{}{} layers cannot be converted:\n  {}",
              refusals_.size() == kMostKerasRefusals ? "at least " : "", refusals_.size(),
              join(refusals_, "\n  "));
}

GraphValues KerasWalker::apply_layers(const KerasLayer& parent, const GraphValues& inputs) {
  return ModelWalk(*this, parent, inputs).outputs();
}

void KerasWalker::count_calls(size_t count) {
  // Each node's name repeats the scope.
  calls_ += std::min(count, kMostKerasCalls + 1) * (1 + graph.scope().size() / 1024);
  require(calls_ <= kMostKerasCalls,
          "the model makes more than {} calls of layers, counting one for each tensor that a layer is given",
          kMostKerasCalls);
}

GraphValue KerasWalker::batch_size_of(const GraphValue& x) {
  // Of several inputs, one may have a batch of 1 that broadcasts.
  const bool is_that_of_input = root_inputs_.size() == 1 && root_inputs_.front().dim(0) == x.dim(0);
  return graph.size_of(is_that_of_input ? root_inputs_.front() : x, 0);
}

GraphValues KerasWalker::apply(const KerasLayer& layer, KerasArguments arguments) {
  require(depth_ < kDeepestKerasNesting, "models are nested more than {} deep", kDeepestKerasNesting);
  if (!check(layer, arguments.options)) return {};
  const std::string outer_scope = graph.scope();
  const std::string outer_prefix = prefix_;
  const DataType outer_type = graph.working_type();
  graph.set_scope(prefix_ + layer.name);
  prefix_ = graph.scope() + "/";
  ++depth_;

  GraphValues outputs;
  try {
    const LayerKind& kind = kind_of(layer);
    deleted_masks_.update(arguments);
    const GraphValues tensors = arguments.all();
    LayerCall call(layer, std::move(arguments), kind.type, *this);
    outputs = kind.convert(call);
    if (kind.type != TypeRule::Own && kind.type != TypeRule::Function) call.round_results(outputs);
    if (!outputs.empty()) call.require_all_taken();
    // The layers within a model have been noted one by one.
    if (!outputs.empty() && call.version_at_least(3, 8) && kind.convert != convert_nested_model)
      deleted_masks_.note(layer, tensors, outputs.front());
    pass_mask_on(layer, kind.mask, call.inputs(), outputs);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) reject("{}: {}", describe(layer), error.what());
    refuse(layer, error.what());
    outputs.clear();
  }
  --depth_;
  prefix_ = outer_prefix;
  graph.set_scope(outer_scope);
  graph.set_working_type(outer_type);
  return outputs;
}

bool KerasWalker::check(const KerasLayer& layer, const KerasConfig& options) {
  try {
    check_keras_settings(layer, options, model);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) rethrow_in(describe(layer), error);
    refuse(layer, error.what());
    return false;
  }
}

void KerasWalker::check_within(const KerasLayer& layer) {
  for (std::vector<const KerasLayer*> pending{&layer}; !pending.empty();) {
    const KerasLayer& parent = *pending.back();
    pending.pop_back();
    for (const KerasLayer& inner : parent.layers) {
      if (++calls_ > kMostKerasCalls) return;
      if (inner.class_name != "InputLayer" && check(inner, {})) pending.push_back(&inner);
    }
  }
}

void KerasWalker::refuse(const KerasLayer& layer, std::string_view reason) {
  std::string line = fmt::format("{}: {}", describe(layer), reason);
  const bool is_new = std::find(refusals_.begin(), refusals_.end(), line) == refusals_.end();
  if (is_new && refusals_.size() < kMostKerasRefusals) refusals_.push_back(std::move(line));
}

}  // namespace tercel
