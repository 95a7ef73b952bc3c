#include "optimize/newer_opsets.h"

#include <algorithm>
#include <map>

#include "ops/registry.h"

namespace tercel {
namespace {

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

struct NewerOpsetUse {
  int64_t version = 0;
  const Node* first = nullptr;
  int64_t count = 0;
};

/// Both are by domain.
using NewerVersions = std::map<std::string_view, int64_t>;
using NewerOpsetUses = std::map<std::string_view, NewerOpsetUse>;

/// The last import of a domain counts.
NewerVersions with_newer_imports(NewerVersions versions, std::span<const OpsetImport> imports) {
  for (const OpsetImport& opset : imports) {
    const std::string_view domain = plain_domain(opset.domain);
    versions.erase(domain);
    if (const int64_t newest = newest_opset(domain); newest > 0 && opset.version > newest)
      versions[domain] = opset.version;
  }
  return versions;
}

void find_newer_uses(std::span<const Node> nodes, const NewerVersions& versions, NewerOpsetUses& uses) {
  if (versions.empty()) return;
  for (const Node& node : nodes) {
    if (const auto found = versions.find(plain_domain(node.domain)); found != versions.end())
      ++uses.try_emplace(found->first, NewerOpsetUse{found->second, &node}).first->second.count;
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& graph : attribute.graphs) find_newer_uses(graph.nodes, versions, uses);
    }
  }
}

NewerOpsetUses newer_opset_uses(const ModelDef& model) {
  NewerOpsetUses uses;
  const NewerVersions versions = with_newer_imports({}, model.opsets);
  find_newer_uses(model.graph.nodes, versions, uses);
  for (const Function& function : model.functions) {
    const NewerVersions own = with_newer_imports(versions, function.opsets);
    find_newer_uses(function.nodes, own, uses);
    for (const Attribute& attribute : function.attribute_defaults) {
      for (const Graph& graph : attribute.graphs) find_newer_uses(graph.nodes, own, uses);
    }
  }
  return uses;
}

std::string newer_opset_text(std::string_view domain, int64_t version) {
  return fmt::format("the model uses opset {} of {}, and Tercel knows up to {}", version,
                     domain.empty() ? "ai.onnx" : domain, newest_opset(domain));
}

}  // namespace

std::vector<Missing> newer_opsets(const ModelDef& model) {
  std::vector<Missing> missing;
  for (const auto& [domain, use] : newer_opset_uses(model)) {
    missing.push_back(
        {fmt::format("{}; export it for that opset, or, if none of its operators has changed since, "
                     "give --allow-newer-opset or the option allow_newer_opset",
                     newer_opset_text(domain, use.version)),
         describe(*use.first), use.first->location, use.count});
  }
  return missing;
}

void refuse_newer_opsets(const ModelDef& model) {
  if (!model.allow_newer_opset) require_supported(newer_opsets(model), model.source);
}

std::vector<std::string> newer_opset_warnings(const ModelDef& model) {
  std::vector<std::string> warnings;
  for (const auto& [domain, use] : newer_opset_uses(model))
    warnings.push_back(newer_opset_text(domain, use.version) + "; its operators are taken as defined there");
  return warnings;
}

}  // namespace tercel
