#include "formats/model/pin.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "graph/signature.h"
#include "graph/state.h"

namespace tercel {
namespace {

using DimVisitor = FunctionRef<void(DeclaredDim&)>;
using SizesByName = std::map<std::string, std::int64_t>;

void visit_declared_dims(Type& type, DimVisitor visit) {
  if (type.shape) std::for_each(type.shape->begin(), type.shape->end(), visit);
  for (Type& inner : type.inner) visit_declared_dims(inner, visit);
}

void visit_declared_dims(Graph& graph, DimVisitor visit) {
  for (auto* values : {&graph.inputs, &graph.outputs, &graph.value_infos}) {
    for (ValueDecl& value : *values) visit_declared_dims(value.type, visit);
  }
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (Graph& subgraph : attribute.graphs) visit_declared_dims(subgraph, visit);
    }
  }
}

void pin_declared_dim(DeclaredDim& dim, std::int64_t size) {
  dim.size = size;
  dim.name.clear();
}

void pin_sizes_by_name(Graph& graph, const SizesByName& sizes) {
  visit_declared_dims(graph, [&](DeclaredDim& dim) {
    if (const auto found = sizes.find(dim.name); found != sizes.end()) pin_declared_dim(dim, found->second);
  });
}

[[noreturn]] void fail_unknown_pin(std::string_view noun, std::string_view name,
                                   const std::vector<std::string>& known) {
  if (known.empty()) fail(ErrorCode::InvalidArgument, "there is no {} '{}': the model has none", noun, name);
  fail(ErrorCode::InvalidArgument, "there is no {} '{}': the model has '{}'{}", noun, name,
       join(known, "', '"), suggestion(name, known));
}

ValueDecl& input_to_pin(Graph& graph, std::string_view name) {
  for (ValueDecl& input : graph.inputs) {
    if (input.name == name) return input;
  }
  std::vector<std::string> names;
  for (const ValueSpec& spec : input_specs(graph)) names.push_back(spec.name);
  fail_unknown_pin("input", name, names);
}

/// Sets `dims` to `shape`, and returns the sizes that this gives to names.
SizesByName pin_declared_dims(std::vector<DeclaredDim>& dims, const Shape& shape) {
  if (dims.size() != shape.size()) {
    fail(ErrorCode::InvalidArgument, "the model declares rank {}, not {}", dims.size(), shape.size());
  }
  SizesByName sizes;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    DeclaredDim& dim = dims[axis];
    const std::int64_t size = shape[axis];
    if (size < 0) fail(ErrorCode::InvalidArgument, "a size cannot be negative");
    if (fixed_size(dim).value_or(size) != size) {
      fail(ErrorCode::InvalidArgument, "the model declares size {} for axis {}, not {}", dim.size.value_or(0),
           axis, size);
    }
    if (!is_placeholder_name(dim.name) && sizes.try_emplace(dim.name, size).first->second != size) {
      fail(ErrorCode::InvalidArgument, "dimension '{}' cannot be both {} and {}", dim.name, sizes[dim.name],
           size);
    }
    pin_declared_dim(dim, size);
  }
  return sizes;
}

}  // namespace

void pin_input_shape(ModelDef& model, std::string_view input, const Shape& shape) {
  Graph& graph = model.graph;
  Type& type = input_to_pin(graph, input).type;
  try {
    if (type.kind != TypeKind::Tensor)
      fail(ErrorCode::InvalidArgument, "it is {}, not a tensor", type_text(type));
    if (!type.shape) type.shape.emplace(shape.size());
    pin_sizes_by_name(graph, pin_declared_dims(*type.shape, shape));
    read_in_place(model.source.files, [&] { fit_starting_values(model); });
  } catch (const Error& error) {
    rethrow_in(fmt::format("cannot pin input '{}' to {}", input, list_text(shape)), error);
  }
}

void pin_named_dimension(ModelDef& model, std::string_view name, std::int64_t size) {
  Graph& graph = model.graph;
  std::set<std::string, std::less<>> names;
  visit_declared_dims(graph, [&](const DeclaredDim& dim) {
    if (!dim.name.empty()) names.insert(dim.name);
  });
  if (!names.contains(name)) fail_unknown_pin("named dimension", name, {names.begin(), names.end()});
  if (size < 0) {
    fail(ErrorCode::InvalidArgument, "cannot pin dimension '{}' to {}: a size cannot be negative", name,
         size);
  }
  pin_sizes_by_name(graph, {{std::string(name), size}});
  read_in_place(model.source.files, [&] { fit_starting_values(model); });
}

}  // namespace tercel
