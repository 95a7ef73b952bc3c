// The one intermediate representation. It mirrors ONNX's messages, so that loading and saving lose nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/source.h"
#include "tercel/tensor.h"

namespace tercel {

using Metadata = std::vector<std::pair<std::string, std::string>>;

/// What a file may attach to any of its parts, and that running ignores.
struct Annotations {
  std::string doc;
  Metadata metadata;
  /// Protobuf fields that have no member here, kept as they were encoded.
  std::string other_fields;
};

struct DeclaredDim {
  std::optional<std::int64_t> size;
  std::string name;
  std::string denotation;
};

/// The size, unless the file leaves it open, which some do with a negative one.
inline std::optional<std::int64_t> fixed_size(const DeclaredDim& dim) {
  return dim.size.value_or(-1) >= 0 ? dim.size : std::nullopt;
}
/// Exporters give these names to unrelated dimensions.
bool is_placeholder_name(std::string_view name);

enum class TypeKind { Unknown, Tensor, SparseTensor, Sequence, Map, Optional, Opaque };

/// A type as a file declares it.
struct Type {
  TypeKind kind = TypeKind::Unknown;
  /// Of a tensor's elements, or of a map's keys.
  DataType element = DataType::Undefined;
  /// Absent for an unknown rank.
  std::optional<std::vector<DeclaredDim>> shape;
  /// One entry: the type of a sequence's items, an optional's content or a map's values.
  std::vector<Type> inner;
  std::string opaque_domain;
  std::string opaque_name;
  std::string denotation;
};

struct ValueDecl {
  std::string name;
  Type type;
  Annotations annotations;
  SourceLocation location;
};

struct NamedTensor {
  std::string name;
  /// May be unaligned. Holds nothing while external data has not been read.
  Tensor tensor;
  Annotations annotations;

  struct External {
    DataType type = DataType::Undefined;
    Shape shape;
    /// "location", "offset", "length" and "checksum".
    Metadata entries;
  };
  std::optional<External> external;
};

struct SparseTensor {
  NamedTensor values;
  NamedTensor indices;
  Shape shape;
};

/// With ONNX's numbers.
enum class AttributeKind {
  Undefined = 0,
  Float = 1,
  Int = 2,
  String = 3,
  Tensor = 4,
  Graph = 5,
  Floats = 6,
  Ints = 7,
  Strings = 8,
  Tensors = 9,
  Graphs = 10,
  SparseTensor = 11,
  SparseTensors = 12,
  Type = 13,
  Types = 14,
};

struct Graph;

/// The list that suits `kind` holds the values; a single value is a list of one.
struct Attribute {
  std::string name;
  AttributeKind kind = AttributeKind::Undefined;
  std::vector<float> floats;
  std::vector<std::int64_t> ints;
  std::vector<std::string> strings;
  std::vector<NamedTensor> tensors;
  std::vector<Graph> graphs;
  std::vector<SparseTensor> sparse_tensors;
  std::vector<Type> types;
  /// In a function's body: the function's attribute that supplies the value.
  std::string reference;
  Annotations annotations;
};

/// See ops/step_spec.h.
class StepSpec;

struct Node {
  std::string name;
  std::string op_type;
  /// Empty or "ai.onnx" for the standard operators.
  std::string domain;
  std::string overload;
  /// An empty name leaves out an optional input or output.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
  Annotations annotations;
  SourceLocation location;

  /// Set by the engine and never saved: the version of `domain` that gives this node its meaning, and the
  /// labels of the file's nodes that it stands for.
  std::int64_t opset = 0;
  std::vector<std::string> origins;
  /// Set if lowering made this node, which is then a step: this says what it does, and it has no attributes.
  std::shared_ptr<const StepSpec> step;
  /// Why a fusion that nearly matched left this node as it is. It points to a string literal.
  std::string_view near_miss;
};

struct Graph {
  std::string name;
  std::vector<ValueDecl> inputs;
  std::vector<ValueDecl> outputs;
  std::vector<ValueDecl> value_infos;
  std::vector<NamedTensor> initializers;
  std::vector<SparseTensor> sparse_initializers;
  std::vector<Node> nodes;
  Annotations annotations;
};

struct OpsetImport {
  std::string domain;
  std::int64_t version = 0;
};

struct Function {
  std::string name;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// The attributes that have no default, and those that have one.
  std::vector<std::string> attribute_names;
  std::vector<Attribute> attribute_defaults;
  std::vector<ValueDecl> value_infos;
  std::vector<Node> nodes;
  std::vector<OpsetImport> opsets;
  Annotations annotations;
};

struct ModelDef {
  std::int64_t ir_version = 0;
  std::vector<OpsetImport> opsets;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::int64_t model_version = 0;
  Graph graph;
  std::vector<Function> functions;
  Annotations annotations;
  Source source;
  /// Never saved: the user has accepted opsets newer than Tercel knows.
  bool allow_newer_opset = false;
};

/// "tensor(float)", "seq(tensor(int64))", "map(string,tensor(float))"
std::string type_text(const Type& type);
/// "float", "ints", "type_proto", as in ONNX's text syntax.
std::string_view to_string(AttributeKind kind);

/// The node's name, or for a nameless node that of its first output.
std::string node_label(const Node& node);
/// "node 'conv1' (Conv)"
std::string describe(const Node& node);

bool has_subgraphs(const Node& node);
const Attribute* find_attribute(const Node& node, std::string_view name);
/// Adds `attribute`, or replaces the one of its name.
void set_attribute(Node& node, Attribute attribute);

Attribute int_attribute(std::string name, std::int64_t value);
Attribute ints_attribute(std::string name, std::vector<std::int64_t> values);
Attribute float_attribute(std::string name, float value);
Attribute floats_attribute(std::string name, std::vector<float> values);
Attribute string_attribute(std::string name, std::string value);

}  // namespace tercel
