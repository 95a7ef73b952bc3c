#include "import/tflite/to_onnx.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "graph/metadata.h"
#include "import/tflite/walker.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

TfliteValue add_tflite_input(const TfliteTensor& tensor, const std::string& name, GraphBuilder& graph) try {
  require_usable_type(tensor);
  if (type_class(tensor.type) == TypeClass::Complex) unsupported("ONNX has no operators for complex inputs");
  const bool has_signature = tensor.shape_signature.size() == tensor.shape.size();
  std::vector<DeclaredDim> sizes;
  for (const int64_t size : has_signature ? tensor.shape_signature : tensor.shape) {
    const bool is_batch = sizes.empty() && tensor.shape.size() > 1;
    sizes.push_back(size >= 0 ? DeclaredDim{.size = size} : DeclaredDim{.name = is_batch ? "batch" : ""});
  }
  return {.stored = graph.add_input(name, tensor.type, sizes), .quantization = quantization_of(tensor)};
} catch (const Error& error) {
  rethrow_in(fmt::format("input '{}'", name), error);
}

std::vector<std::string> names_of_outputs(const TfliteModel& model) {
  const TfliteSubgraph& main = model.subgraphs.front();
  std::multimap<int64_t, std::string> unused = model.output_names;
  std::vector<std::string> names;
  for (const int64_t tensor : main.outputs) {
    const auto entry = unused.lower_bound(tensor);
    const bool is_named = entry != unused.end() && entry->first == tensor;
    names.push_back(is_named ? unused.extract(entry).mapped() : main.tensors[tensor].name);
  }
  return names;
}

/// Keras's LSTM becomes this operator, which always has state, whether or not the layer was `stateful`.
bool has_lstm_over_sequence(const TfliteSubgraph& main) {
  return std::ranges::any_of(main.operators, [&](const TfliteOperator& op) {
    if (op.type != "UNIDIRECTIONAL_SEQUENCE_LSTM" || op.inputs.empty() || op.inputs.front() < 0) return false;
    const Shape& shape = main.tensors[op.inputs.front()].shape;
    return shape.size() == 3 && shape[op.options.flag("time_major") ? 0 : 1] > 1;
  });
}

void add_tflite_metadata(const TfliteModel& source, ModelDef& model) {
  model.annotations.doc = source.description;
  set_labels(model, source.metadata.labels);
  Metadata& entries = model.annotations.metadata;
  const auto state = [&](std::string_view option, const auto& value) {
    entries.emplace_back(fmt::format("{}{}", kPreprocessingKey, option), fmt::format("{}", value));
  };
  if (has_lstm_over_sequence(source.subgraphs.front())) state("reset", "unknown");
  if (source.metadata.sample_rate > 0) state("sample_rate", source.metadata.sample_rate);
  if (source.metadata.takes_rgb) {
    state("channels", "rgb");
  } else if (source.metadata.sound_channels > 0) {
    state("channels", source.metadata.sound_channels);
  }
  for (const auto& [position, normalization] : source.metadata.normalizations) {
    if (position >= source.subgraphs.front().inputs.size()) continue;
    const std::string& input = model.graph.inputs[position].name;
    entries.emplace_back(std::string(kExpectedMeanKey) + input,
                         fmt::to_string(fmt::join(normalization.mean, ",")));
    entries.emplace_back(std::string(kExpectedDeviationKey) + input,
                         fmt::to_string(fmt::join(normalization.deviation, ",")));
  }
}

void note_quantized_ends(const TfliteSubgraph& main, ModelDef& model) {
  const auto note = [&](const std::vector<int64_t>& tensors, const std::vector<ValueDecl>& ends) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const std::optional<Quantization> how = quantization_of(main.tensors[tensors[i]]);
      if (!how || how->axis) continue;
      model.annotations.metadata.emplace_back(std::string(kQuantizationKey) + ends[i].name,
                                              fmt::format("{},{}", how->scales[0], how->zero_points[0]));
    }
  };
  note(main.inputs, model.graph.inputs);
  note(main.outputs, model.graph.outputs);
}

/// At opset 21, ONNX Runtime's optimiser refuses some graphs of int8. Only 16-bit quantisation needs it.
void prefer_older_opset(const TfliteModel& source, ModelDef& model) {
  const auto is_wide = [](const TfliteTensor& tensor) {
    return bit_width(tensor.type) == 16 && !tensor.scales.empty();
  };
  const auto has_wide = [&](const TfliteSubgraph& subgraph) {
    return std::ranges::any_of(subgraph.tensors, is_wide);
  };
  if (std::ranges::any_of(source.subgraphs, has_wide)) return;
  model.opsets.front().version = 20;
  model.ir_version = 9;
}

}  // namespace

ModelDef convert_tflite_model(const TfliteModel& model) {
  const TfliteSubgraph& main = model.subgraphs.front();
  require(!main.outputs.empty(), "the model has no outputs");
  GraphBuilder graph(model.file_bytes, "convert the model with its functions inlined");
  TfliteWalker walker(model, graph);
  std::vector<TfliteValue> inputs;
  for (const int64_t index : main.inputs) {
    const auto named = model.input_names.find(index);
    const TfliteTensor& tensor = main.tensors[index];
    try {
      inputs.push_back(
          add_tflite_input(tensor, named != model.input_names.end() ? named->second : tensor.name, graph));
    } catch (const Error& error) {
      walker.refuse(error);
      inputs.push_back({.is_refused = true});
    }
  }
  const std::vector<std::string> names = names_of_outputs(model);
  for (const std::string& name : names) graph.reserve_output(name);

  const std::vector<TfliteValue> outputs = walker.convert_main(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    graph.set_scope(names[i]);
    try {
      graph.add_output(names[i], outputs[i].as_stored(graph));
    } catch (const Error& error) {
      rethrow_in(fmt::format("output '{}'", names[i]), error);
    }
  }
  ModelDef result = std::move(graph).finish(main.name);
  add_tflite_metadata(model, result);
  note_quantized_ends(main, result);
  prefer_older_opset(model, result);
  return result;
}

}  // namespace tercel
