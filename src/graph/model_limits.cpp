#include "graph/model_limits.h"

#include <type_traits>

#include "base/error.h"
#include "base/file_pages.h"
#include "graph/graph.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Adds up the sizes of a model's parts.
struct ModelFootprint {
  std::int64_t description = 0;
  std::int64_t elements = 0;
  std::int64_t held_elements = 0;

  void add(const std::string& text) { description += std::ssize(text); }
  void add(const std::pair<std::string, std::string>& entry) { add_all(entry.first, entry.second); }
  void add(const Annotations& notes) { add_all(notes.doc, notes.metadata, notes.other_fields); }
  void add(const DeclaredDim& dim) { add_all(dim.name, dim.denotation); }
  void add(const Type& type) {
    if (type.shape) add(*type.shape);
    add_all(type.inner, type.opaque_domain, type.opaque_name, type.denotation);
  }
  void add(const ValueDecl& value) { add_all(value.name, value.type, value.annotations); }
  void add(const NamedTensor& named) {
    add_all(named.name, named.tensor.shape(), named.annotations);
    const auto bytes = static_cast<std::int64_t>(named.tensor.byte_size());
    elements += bytes;
    if (TensorAccess::keeps_memory_alive(named.tensor) && !is_in_mapped_file(named.tensor.data()))
      held_elements += bytes;
  }
  void add(const SparseTensor& sparse) { add_all(sparse.values, sparse.indices, sparse.shape); }
  void add(const Attribute& attribute) {
    add_all(attribute.name, attribute.floats, attribute.ints, attribute.strings, attribute.tensors,
            attribute.graphs, attribute.sparse_tensors, attribute.types, attribute.reference,
            attribute.annotations);
  }
  void add(const Node& node) {
    description += ModelAllowance::kNodeBytes - static_cast<std::int64_t>(sizeof(Node));
    add_all(node.name, node.op_type, node.domain, node.overload, node.inputs, node.outputs, node.attributes,
            node.annotations, node.origins);
  }
  void add(const Graph& graph) {
    add_all(graph.name, graph.inputs, graph.outputs, graph.value_infos, graph.initializers,
            graph.sparse_initializers, graph.nodes, graph.annotations);
  }
  void add(const Function& function) { add_all(function.nodes, function.attribute_defaults); }

  template <class Item>
  void add(const std::vector<Item>& items) {
    description += static_cast<std::int64_t>(items.size() * sizeof(Item));
    if constexpr (!std::is_arithmetic_v<Item>) {
      for (const Item& item : items) add(item);
    }
  }
  template <class... Parts>
  void add_all(const Parts&... parts) {
    (add(parts), ...);
  }
};

}  // namespace

void check_rank_limit(std::size_t rank) {
  constexpr std::size_t kHighestRank = 64;
  if (rank > kHighestRank)
    fail(ErrorCode::Unsupported, "a tensor may have at most {} axes, but this has {}", kHighestRank, rank);
}

ModelAllowance allowance_for(const ModelDef& model) {
  // Enough for the longest decomposition, and for 4-bit weights that are widened and then rearranged.
  constexpr std::int64_t kGrowth = 64;
  ModelFootprint footprint;
  footprint.add_all(model.graph, model.functions);
  ModelAllowance allowance;
  allowance.expansion_bytes += kGrowth * footprint.description;
  allowance.constant_bytes += kGrowth * footprint.elements;
  allowance.operations += kGrowth * footprint.elements;
  return allowance;
}

std::int64_t copied_bytes(const Function& function) {
  ModelFootprint footprint;
  footprint.add(function.nodes);
  return footprint.description;
}

std::int64_t copied_bytes(const Attribute& attribute) {
  ModelFootprint footprint;
  footprint.add(attribute);
  return footprint.description;
}

std::int64_t copied_bytes(const Node& node) {
  ModelFootprint footprint;
  footprint.add(node);
  return footprint.description;
}

std::int64_t copied_bytes(const ModelDef& model) {
  ModelFootprint footprint;
  footprint.add_all(model.graph, model.functions);
  return footprint.description;
}

std::int64_t held_bytes(const ModelDef& model) {
  ModelFootprint footprint;
  footprint.add_all(model.graph, model.functions);
  return footprint.held_elements + (model.source.text ? std::ssize(*model.source.text) : 0);
}

}  // namespace tercel
