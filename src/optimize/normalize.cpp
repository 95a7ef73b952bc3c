#include "optimize/normalize.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "graph/scope.h"
#include "graph/sparse.h"
#include "graph/state.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "optimize/nodes.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::string canonical_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// Adds the imports of the domains that Tercel knows, so that the list stays short whatever the file has.
/// The last import of a domain counts.
std::vector<OpsetImport> with_known_opsets(std::span<const OpsetImport> known,
                                           std::span<const OpsetImport> imports) {
  std::vector<OpsetImport> opsets(known.begin(), known.end());
  for (const OpsetImport& opset : imports) {
    std::string domain = canonical_domain(opset.domain);
    if (newest_opset(domain) == 0) continue;
    std::erase_if(opsets, [&](const OpsetImport& earlier) { return earlier.domain == domain; });
    opsets.push_back({std::move(domain), opset.version});
  }
  return opsets;
}

/// One graph or function body on its way to the normal form.
struct NormalizeScope {
  /// Null for a function body, which sees no enclosing values.
  const NormalizeScope* outer = nullptr;
  std::span<const OpsetImport> opsets;
  /// Set inside a function.
  const Node* call = nullptr;
  const Function* function = nullptr;
  int depth = 0;
  std::unordered_map<std::string, std::string> names;
};

[[noreturn]] void fail_at(SourceLocation location, const std::string& message) {
  throw LocatedError(ErrorCode::InvalidModel, location, message);
}

const std::string* find_renamed(const NormalizeScope& scope, const std::string& name) {
  for (const NormalizeScope* each = &scope; each; each = each->outer) {
    if (const auto found = each->names.find(name); found != each->names.end()) return &found->second;
  }
  return nullptr;
}

std::string suggest_value(const NormalizeScope& scope, const std::string& name) {
  std::vector<std::string> known;
  for (const auto& [original, renamed] : scope.names) known.push_back(original);
  std::sort(known.begin(), known.end());
  return suggestion(name, known);
}

/// Call it before making a part of a function's body.
void spend_on_expansion(int64_t bytes, const NormalizeScope& scope, ModelAllowance& allowance) {
  if (!scope.call || (allowance.expansion_bytes -= bytes) >= 0) return;
  throw LocatedError(
      ErrorCode::Unsupported, scope.call->location,
      fmt::format("{}: functions expand to far more nodes than the file has; inline them when exporting",
                  describe(*scope.call)));
}

void spend_on_sparse(const SparseTensor& sparse, SourceLocation location, ModelAllowance& allowance) {
  const int64_t bytes = bytes_for(sparse.values.tensor.type(), element_count(sparse.shape));
  if ((allowance.constant_bytes -= bytes) >= 0) return;
  throw LocatedError(ErrorCode::Unsupported, location,
                     fmt::format("sparse tensor '{}' of shape {} makes the model far larger than its file; "
                                 "save it as a dense tensor",
                                 sparse.values.name, list_text(sparse.shape)));
}

/// Replaces each `@reference` by the caller's attribute or the default, or drops it if there is neither.
/// Returns the names of the attributes that the caller supplied.
std::unordered_set<std::string> resolve_references(Node& node, const NormalizeScope& scope,
                                                   ModelAllowance& allowance) {
  std::unordered_set<std::string> supplied;
  std::vector<Attribute> resolved;
  for (Attribute& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      resolved.push_back(std::move(attribute));
      continue;
    }
    if (!scope.function) {
      fail_at(node.location,
              fmt::format("{} refers to @{} outside a function", describe(node), attribute.reference));
    }
    // The search counts too, or long lists of attributes would take time that nothing bounds.
    const size_t searched = scope.call->attributes.size() + scope.function->attribute_defaults.size();
    spend_on_expansion(static_cast<int64_t>(searched * sizeof(Attribute)), scope, allowance);
    const Attribute* value = find_attribute(*scope.call, attribute.reference);
    if (value) supplied.insert(attribute.name);
    for (const Attribute& fallback : scope.function->attribute_defaults) {
      if (!value && fallback.name == attribute.reference) value = &fallback;
    }
    if (!value) continue;
    spend_on_expansion(copied_bytes(*value), scope, allowance);
    resolved.emplace_back(*value).name = attribute.name;
  }
  node.attributes = std::move(resolved);
  return supplied;
}

/// Gives the values that a normalised graph defines new names, so that a copy shares no facts with another.
void rename_copy(Graph& graph, Analysis& analysis, std::unordered_map<std::string, std::string>& names) {
  const auto define = [&](std::string& name) {
    if (!name.empty()) name = names[name] = analysis.names.fresh(name);
  };
  const auto use = [&](std::string& name) {
    if (const auto found = names.find(name); found != names.end()) name = found->second;
  };
  for (ValueDecl& input : graph.inputs) define(input.name);
  for (Node& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), use);
    std::for_each(node.outputs.begin(), node.outputs.end(), define);
    for (Attribute& attribute : node.attributes) {
      for (const SparseTensor& sparse : attribute.sparse_tensors)
        spend_on_sparse(sparse, node.location, analysis.allowance);
      for (Graph& inner : attribute.graphs) rename_copy(inner, analysis, names);
    }
  }
  for (ValueDecl& output : graph.outputs) use(output.name);
}

class Normalizer {
 public:
  Normalizer(Analysis& analysis, std::span<const Function> functions) : analysis_(analysis) {
    for (const Function& function : functions) {
      functions_[{canonical_domain(function.domain), function.name, function.overload}] = &function;
    }
  }

  void normalize_graph(Graph& graph, NormalizeScope scope) {
    for (const SparseTensor& sparse : graph.sparse_initializers) {
      spend_on_sparse(sparse, {}, analysis_.allowance);
      graph.initializers.push_back({.name = sparse.values.name, .tensor = to_dense(sparse)});
    }
    for (const NamedTensor& initializer : graph.initializers) define_constant(initializer, scope);
    std::erase_if(graph.inputs, [&](const ValueDecl& input) { return scope.names.contains(input.name); });
    for (ValueDecl& input : graph.inputs) input.name = define(input.name, input.location, scope);
    graph.sparse_initializers.clear();
    graph.initializers.clear();
    graph.value_infos.clear();

    graph.nodes = normalize_nodes(std::move(graph.nodes), scope);
    for (ValueDecl& output : graph.outputs) {
      const std::string* renamed = find_renamed(scope, output.name);
      if (!renamed) {
        fail_at(output.location, fmt::format("output '{}' is not computed by any node{}", output.name,
                                             suggest_value(scope, output.name)));
      }
      output.name = *renamed;
    }
    sort_nodes(graph);
  }

  std::vector<Node> inline_function(const Node& call, const Function& function,
                                    std::span<const OpsetImport> fallback_opsets, int depth) {
    if (depth > kDeepestNesting) {
      fail_at(call.location, fmt::format("{} calls functions without end, or more than {} deep",
                                         describe(call), kDeepestNesting));
    }
    if (call.inputs.size() > function.inputs.size() || call.outputs.size() > function.outputs.size()) {
      fail_at(call.location, fmt::format("{} has {} and {}, but the function has {} and {}", describe(call),
                                         counted(std::ssize(call.inputs), "input"),
                                         counted(std::ssize(call.outputs), "output"), function.inputs.size(),
                                         function.outputs.size()));
    }
    const std::vector<OpsetImport> opsets = with_known_opsets(fallback_opsets, function.opsets);
    NormalizeScope scope{.opsets = opsets, .call = &call, .function = &function, .depth = depth};
    spend(ModelAllowance::kNodeBytes + copied_bytes(function), scope);
    for (const OpsetImport& opset : function.opsets) spend_on_text(opset.domain, scope);
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      spend_on_text(function.inputs[i], scope);
      scope.names[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    }

    std::vector<Node> nodes = normalize_nodes(function.nodes, scope);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const std::string* result = find_renamed(scope, function.outputs[i]);
      if (!result) {
        fail_at(call.location, fmt::format("function '{}' never computes its output '{}'", function.name,
                                           function.outputs[i]));
      }
      spend_on_text(*result, scope);
      spend_on_origins(scope);
      nodes.push_back(identity_for(call, i, *result));
    }
    return nodes;
  }

 private:
  void spend(int64_t bytes, const NormalizeScope& scope) {
    spend_on_expansion(bytes, scope, analysis_.allowance);
  }
  /// A long name is in the file once, but may be copied for each use in each call.
  void spend_on_text(const std::string& text, const NormalizeScope& scope) {
    spend(static_cast<int64_t>(sizeof(std::string) + text.size()), scope);
  }
  void spend_on_origins(const NormalizeScope& scope) {
    for (const std::string& origin : scope.call->origins) spend_on_text(origin, scope);
  }

  const std::string& define(const std::string& name, SourceLocation location, NormalizeScope& scope) {
    if (scope.function) spend_on_text(scope.function->name, scope);
    const auto [entry, is_new] = scope.names.emplace(name, "");
    if (!is_new)
      fail_at(location, fmt::format("the value '{}' is defined twice; each needs a name of its own", name));
    // Top-level names are all defined before any other, and so stay as they are.
    return entry->second = analysis_.names.fresh(scope.function ? scope.function->name + "/" + name : name);
  }

  void define_constant(const NamedTensor& initializer, NormalizeScope& scope) {
    const Tensor& tensor = initializer.tensor;
    if (tensor.type() == DataType::Undefined)
      fail_at({}, fmt::format("initializer '{}' has no data", initializer.name));
    try {
      check_rank_limit(tensor.shape().size());
    } catch (const Error& error) {
      rethrow_in(fmt::format("initializer '{}'", initializer.name), error);
    }
    const bool small = tensor.byte_size() <= static_cast<size_t>(kShapeDataBytes);
    analysis_.facts[define(initializer.name, {}, scope)] = constant_info(small ? aligned(tensor) : tensor);
  }

  std::vector<Node> normalize_nodes(std::vector<Node> nodes, NormalizeScope& scope) {
    for (Node& node : nodes) {
      if (scope.call) spend_on_origins(scope);
      node.origins = scope.call ? scope.call->origins : std::vector{node_label(node)};
      if (scope.call && scope.function->domain == kInternalDomain) node.location = scope.call->location;
      for (std::string& output : node.outputs) {
        if (!output.empty()) output = define(output, node.location, scope);
      }
    }
    std::vector<Node> result;
    result.reserve(nodes.size());
    for (Node& node : nodes) {
      node.domain = canonical_domain(node.domain);
      rename_inputs(node, scope);
      normalize_attributes(node, scope);
      if (const Function* function = called_function(node)) {
        for (Node& each : inline_function(node, *function, scope.opsets, scope.depth + 1))
          result.push_back(std::move(each));
      } else {
        stamp_opset(node, scope);
        result.push_back(std::move(node));
      }
    }
    return result;
  }

  void normalize_attributes(Node& node, const NormalizeScope& scope) {
    const std::unordered_set<std::string> supplied = resolve_references(node, scope, analysis_.allowance);
    for (Attribute& attribute : node.attributes) {
      for (const SparseTensor& sparse : attribute.sparse_tensors)
        spend_on_sparse(sparse, node.location, analysis_.allowance);
      for (Graph& graph : attribute.graphs) {
        // The caller's graph was normalised where the caller wrote it, but may be used more than once.
        if (supplied.contains(attribute.name)) {
          std::unordered_map<std::string, std::string> names;
          rename_copy(graph, analysis_, names);
        } else {
          normalize_subgraph(graph, node, scope);
        }
      }
    }
  }

  void normalize_subgraph(Graph& graph, const Node& owner, const NormalizeScope& scope) {
    if (scope.depth >= kDeepestNesting) {
      fail_at(owner.location,
              fmt::format("{} nests graphs more than {} deep", describe(owner), kDeepestNesting));
    }
    normalize_graph(graph, {.outer = &scope,
                            .opsets = scope.opsets,
                            .call = scope.call,
                            .function = scope.function,
                            .depth = scope.depth + 1});
  }

  void rename_inputs(Node& node, const NormalizeScope& scope) {
    for (std::string& input : node.inputs) {
      if (input.empty()) continue;
      const std::string* renamed = find_renamed(scope, input);
      if (!renamed) {
        fail_at(node.location, fmt::format("{} uses the undefined value '{}'{}", describe(node), input,
                                           suggest_value(scope, input)));
      }
      spend_on_text(*renamed, scope);
      input = *renamed;
    }
  }

  const Function* called_function(const Node& node) const {
    if (functions_.empty() || (node.domain.empty() && OpRegistry::instance().find("", node.op_type)))
      return nullptr;
    const auto found = functions_.find({node.domain, node.op_type, node.overload});
    return found == functions_.end() ? nullptr : found->second;
  }

  /// A node of a domain that Tercel does not know keeps opset 0, which no operator matches. A graph that has
  /// been lowered imports nothing, and its nodes keep the opsets that they have.
  static void stamp_opset(Node& node, const NormalizeScope& scope) {
    if (scope.opsets.empty() && (node.step || node.opset > 0)) return;
    node.opset = 0;
    if (newest_opset(node.domain) == 0) return;
    for (const OpsetImport& opset : scope.opsets) {
      if (opset.domain == node.domain) node.opset = opset.version;
    }
    if (node.opset <= 0) {
      fail_at(node.location,
              fmt::format("{} needs an opset_import of the domain \"{}\"", describe(node), node.domain));
    }
  }

  Analysis& analysis_;
  std::map<std::tuple<std::string, std::string, std::string>, const Function*> functions_;
};

}  // namespace

void normalize(const ModelDef& model, Analysis& analysis) {
  // Models from before IR version 3 import nothing, and mean opset 1.
  const std::vector<OpsetImport> oldest{{.version = 1}};
  const bool predates_opsets = model.opsets.empty() && model.ir_version > 0 && model.ir_version < 3;
  const std::vector<OpsetImport> opsets = predates_opsets ? oldest : with_known_opsets({}, model.opsets);
  analysis.allowance = allowance_for(model);
  analysis.graph = model.graph;
  analysis.starting_values = take_starting_values(analysis.graph, declared_state(model));
  Normalizer(analysis, model.functions).normalize_graph(analysis.graph, {.opsets = opsets});
}

std::vector<Node> inline_call(const Node& call, const Function& function, Analysis& analysis) {
  const std::vector<OpsetImport> opsets{
      {.domain = "", .version = kDecompositionOpset},
      {.domain = std::string(kMlDomain), .version = newest_opset(kMlDomain)},
      {.domain = std::string(kMicrosoftDomain), .version = 1}};
  return Normalizer(analysis, {}).inline_function(call, function, opsets, 0);
}

}  // namespace tercel
