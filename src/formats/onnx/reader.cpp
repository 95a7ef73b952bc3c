#include "formats/onnx/reader.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "formats/onnx/tensor_proto.h"
#include "formats/onnx/type_proto.h"

namespace tercel {
namespace {

void read_graph_proto(WireReader reader, Graph& graph);

/// `Undefined` for a field that holds no value.
AttributeKind kind_held_by(FieldNumber field) {
  constexpr const auto& kFields = AttributeField::kValue;
  const auto* found = std::find(kFields.begin(), kFields.end(), field);
  return found == kFields.end() ? AttributeKind::Undefined
                                : static_cast<AttributeKind>(found - kFields.begin());
}

/// Old files declare no kind, and then the field that is present tells it.
AttributeKind find_attribute_kind(WireReader reader) {
  const WireReader message = reader;
  std::string name;
  std::int64_t number = 0;
  std::uint32_t kinds_present = 0;
  AttributeKind last_present = AttributeKind::Undefined;
  while (reader.next()) {
    if (reader.field() == AttributeField::kName) name = reader.text();
    if (reader.field() == AttributeField::kKind) number = reader.integer();
    if (const AttributeKind kind = kind_held_by(reader.field()); kind != AttributeKind::Undefined) {
      kinds_present |= 1U << static_cast<int>(kind);
      last_present = kind;
    }
  }
  if (number < 0 || number >= std::ssize(AttributeField::kValue)) {
    message.reject(fmt::format("attribute '{}' has the unknown type {}", name, number),
                   ErrorCode::Unsupported);
  }
  if (number == 0) {
    if (std::popcount(kinds_present) > 1) {
      message.reject(fmt::format("attribute '{}' has no type, and values of several types", name));
    }
    return last_present;
  }
  const auto declared = static_cast<AttributeKind>(number);
  if (kinds_present != 0 && (kinds_present >> number & 1U) == 0) {
    message.reject(fmt::format("attribute '{}' is declared as {}, but holds {}", name, to_string(declared),
                               to_string(last_present)));
  }
  return declared;
}

void append_floats(std::string_view bytes, std::vector<float>& values) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    std::memcpy(&values.emplace_back(), bytes.data() + at, sizeof(float));
  }
}

void read_attribute_value(const WireReader& reader, Attribute& attribute) {
  using enum AttributeKind;
  switch (attribute.kind) {
    case Float:
    case Floats: return append_floats(reader.float_bytes(sizeof(float)), attribute.floats);
    case Int:
    case Ints: return reader.append_integers(attribute.ints);
    case String:
    case Strings: return attribute.strings.push_back(reader.text());
    case Tensor:
    case Tensors: return attribute.tensors.push_back(read_tensor_proto(reader.message()));
    case Graph:
    case Graphs: return read_graph_proto(reader.nested_message(), attribute.graphs.emplace_back());
    case SparseTensor:
    case SparseTensors: return attribute.sparse_tensors.push_back(read_sparse_tensor_proto(reader.message()));
    default: return attribute.types.push_back(read_type_proto(reader.message()));
  }
}

/// A writer may leave out a zero or an empty string, and where a single field repeats, the last one counts.
template <class Value>
void keep_last_or_default(std::vector<Value>& values) {
  if (values.size() > 1) values.erase(values.begin(), values.end() - 1);
  values.resize(1);
}

void settle_single_value(const WireReader& message, Attribute& attribute) {
  const auto require_one = [&](std::size_t count) {
    if (count == 1) return;
    message.reject(fmt::format("attribute '{}' should hold one {}, but holds {}", attribute.name,
                               to_string(attribute.kind), count));
  };
  switch (attribute.kind) {
    case AttributeKind::Float: return keep_last_or_default(attribute.floats);
    case AttributeKind::Int: return keep_last_or_default(attribute.ints);
    case AttributeKind::String: return keep_last_or_default(attribute.strings);
    case AttributeKind::Tensor: return require_one(attribute.tensors.size());
    case AttributeKind::Graph: return require_one(attribute.graphs.size());
    case AttributeKind::SparseTensor: return require_one(attribute.sparse_tensors.size());
    case AttributeKind::Type: return require_one(attribute.types.size());
    default: return;
  }
}

Attribute read_attribute_proto(const WireReader& message) {
  Attribute attribute{.kind = find_attribute_kind(message)};
  for (WireReader reader = message; reader.next();) {
    if (reader.field() == AttributeField::kValue.at(static_cast<std::size_t>(attribute.kind))) {
      read_attribute_value(reader, attribute);
    } else if (reader.field() == AttributeField::kName) {
      attribute.name = reader.text();
    } else if (reader.field() == AttributeField::kReference) {
      attribute.reference = reader.text();
    } else if (reader.field() != AttributeField::kKind) {
      reader.annotate(AttributeField::kAnnotations, attribute.annotations);
    }
  }
  if (attribute.reference.empty()) settle_single_value(message, attribute);
  return attribute;
}

Node read_node_proto(WireReader reader) {
  Node node;
  while (reader.next()) {
    switch (reader.field()) {
      case NodeField::kInput: node.inputs.push_back(reader.text()); break;
      case NodeField::kOutput: node.outputs.push_back(reader.text()); break;
      case NodeField::kName: node.name = reader.text(); break;
      case NodeField::kOpType: node.op_type = reader.text(); break;
      case NodeField::kAttribute: node.attributes.push_back(read_attribute_proto(reader.message())); break;
      case NodeField::kDomain: node.domain = reader.text(); break;
      case NodeField::kOverload: node.overload = reader.text(); break;
      default: reader.annotate(NodeField::kAnnotations, node.annotations);
    }
  }
  return node;
}

void read_graph_proto(WireReader reader, Graph& graph) {
  while (reader.next()) {
    switch (reader.field()) {
      case GraphField::kNode: graph.nodes.push_back(read_node_proto(reader.message())); break;
      case GraphField::kName: graph.name = reader.text(); break;
      case GraphField::kInitializer: graph.initializers.push_back(read_tensor_proto(reader.message())); break;
      case GraphField::kInput: graph.inputs.push_back(read_value_proto(reader.message())); break;
      case GraphField::kOutput: graph.outputs.push_back(read_value_proto(reader.message())); break;
      case GraphField::kValueInfo: graph.value_infos.push_back(read_value_proto(reader.message())); break;
      case GraphField::kSparseInitializer:
        graph.sparse_initializers.push_back(read_sparse_tensor_proto(reader.message()));
        break;
      default: reader.annotate(GraphField::kAnnotations, graph.annotations);
    }
  }
}

OpsetImport read_opset_proto(WireReader reader) {
  OpsetImport opset;
  while (reader.next()) {
    if (reader.field() == OpsetField::kDomain) opset.domain = reader.text();
    if (reader.field() == OpsetField::kVersion) opset.version = reader.integer();
  }
  return opset;
}

Function read_function_proto(WireReader reader) {
  Function function;
  while (reader.next()) {
    switch (reader.field()) {
      case FunctionField::kName: function.name = reader.text(); break;
      case FunctionField::kInput: function.inputs.push_back(reader.text()); break;
      case FunctionField::kOutput: function.outputs.push_back(reader.text()); break;
      case FunctionField::kAttributeName: function.attribute_names.push_back(reader.text()); break;
      case FunctionField::kNode: function.nodes.push_back(read_node_proto(reader.message())); break;
      case FunctionField::kOpset: function.opsets.push_back(read_opset_proto(reader.message())); break;
      case FunctionField::kDomain: function.domain = reader.text(); break;
      case FunctionField::kAttributeDefault:
        function.attribute_defaults.push_back(read_attribute_proto(reader.message()));
        break;
      case FunctionField::kValueInfo:
        function.value_infos.push_back(read_value_proto(reader.message()));
        break;
      case FunctionField::kOverload: function.overload = reader.text(); break;
      default: reader.annotate(FunctionField::kAnnotations, function.annotations);
    }
  }
  return function;
}

}  // namespace

ModelDef decode_model(const SharedBytes& file) {
  ModelDef model;
  bool has_graph = false;
  for (WireReader reader(file); reader.next();) {
    switch (reader.field()) {
      case ModelField::kIrVersion: model.ir_version = reader.integer(); break;
      case ModelField::kProducerName: model.producer_name = reader.text(); break;
      case ModelField::kProducerVersion: model.producer_version = reader.text(); break;
      case ModelField::kDomain: model.domain = reader.text(); break;
      case ModelField::kModelVersion: model.model_version = reader.integer(); break;
      case ModelField::kGraph:
        read_graph_proto(reader.nested_message(), model.graph);
        has_graph = true;
        break;
      case ModelField::kOpset: model.opsets.push_back(read_opset_proto(reader.message())); break;
      case ModelField::kFunction: model.functions.push_back(read_function_proto(reader.message())); break;
      default: reader.annotate(ModelField::kAnnotations, model.annotations);
    }
  }
  constexpr std::int64_t kFirstIrWithOpsets = 3;
  if (!has_graph || (model.opsets.empty() && model.ir_version >= kFirstIrWithOpsets)) {
    fail(ErrorCode::InvalidModel,
         "at byte {}: the data ends without {}; the file is cut short, or is not an ONNX model",
         file.bytes.size(), has_graph ? "an opset import" : "a graph");
  }
  return model;
}

bool has_model_fields(std::span<const std::byte> bytes) {
  const SharedBytes file{.bytes = bytes};
  bool has_version = false;
  bool has_graph = false;
  try {
    for (WireReader reader(file); reader.next();) {
      has_version |=
          reader.field() == ModelField::kIrVersion && !reader.holds_bytes() && reader.integer() > 0;
      has_graph |= reader.field() == ModelField::kGraph && reader.holds_bytes();
    }
  } catch (const Error&) {
    return false;
  }
  return has_version && has_graph;
}

}  // namespace tercel
