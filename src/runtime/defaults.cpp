#include "runtime/defaults.h"

#include <algorithm>
#include <unordered_map>

#include "base/run_watch.h"
#include "graph/sparse.h"
#include "graph/state.h"
#include "runtime/input_check.h"
#include "tensor/weights.h"

namespace tercel {
namespace {

void own_tensors(Graph& graph);

void own_tensor(NamedTensor& named) { drop_file_pages(std::exchange(named.tensor, named.tensor.clone())); }

void own_tensors(Attribute& attribute) {
  for (NamedTensor& each : attribute.tensors) own_tensor(each);
  for (SparseTensor& each : attribute.sparse_tensors) {
    own_tensor(each.values);
    own_tensor(each.indices);
  }
  for (Graph& graph : attribute.graphs) own_tensors(graph);
}

void own_tensors(std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    for (Attribute& attribute : node.attributes) own_tensors(attribute);
  }
}

/// Copies every tensor out of the file or bytes that the model was read from.
void own_tensors(Graph& graph) {
  Attribute constants{.tensors = std::move(graph.initializers),
                      .sparse_tensors = std::move(graph.sparse_initializers)};
  own_tensors(constants);
  graph.initializers = std::move(constants.tensors);
  graph.sparse_initializers = std::move(constants.sparse_tensors);
  own_tensors(graph.nodes);
}

}  // namespace

std::unique_ptr<InputsWithDefaults> InputsWithDefaults::of(const ModelDef& model, size_t input_count) {
  if (model.ir_version < 4 || input_count == model.graph.inputs.size()) return nullptr;
  auto result = std::make_unique<InputsWithDefaults>();
  result->charge_ = MemoryCharge(copied_bytes(model), MemoryCharge::Term::Session);
  result->model_ = model;
  result->model_.source.files.clear();
  Graph& graph = result->model_.graph;
  take_starting_values(graph, declared_state(model));
  own_tensors(graph);
  for (Function& function : result->model_.functions) {
    own_tensors(function.nodes);
    for (Attribute& attribute : function.attribute_defaults) own_tensors(attribute);
  }
  for (const SparseTensor& sparse : graph.sparse_initializers)
    graph.initializers.push_back({.name = sparse.values.name, .tensor = to_dense(sparse)});
  graph.sparse_initializers.clear();

  std::unordered_map<std::string, size_t> initializers;
  for (const NamedTensor& initializer : graph.initializers)
    initializers.emplace(initializer.name, initializers.size());
  const auto is_required = [&](const ValueDecl& input) { return !initializers.contains(input.name); };
  std::stable_partition(graph.inputs.begin(), graph.inputs.end(), is_required);
  for (const ValueDecl& input : graph.inputs) {
    Value& value = result->values_.emplace_back();
    if (!is_required(input))
      value = std::exchange(graph.initializers[initializers.at(input.name)].tensor, {});
  }
  std::erase_if(graph.initializers,
                [](const NamedTensor& each) { return each.tensor.type() == DataType::Undefined; });
  return result;
}

const Value& InputsWithDefaults::value(size_t position) const {
  // The second program relies on the declaration, which the first never reads.
  try {
    check_input(inputs()[position], values_[position]);
  } catch (const Error& error) {
    rethrow_in(fmt::format("give '{}' too, as the model's default does not suit it", inputs()[position].name),
               error);
  }
  return values_[position];
}

const Executable& InputsWithDefaults::executable(const std::shared_ptr<ThreadPool>& pool, bool optimize) {
  const RunWatch::Pause pause;
  const std::scoped_lock lock(mutex_);
  if (!executable_) {
    Analysis analysis = analyze(model_, /*allow_newer_opset=*/true);  // The session has checked.
    require_supported(analysis, model_.source);
    executable_ = std::make_unique<Executable>(compile(std::move(analysis), pool->threads(), optimize), pool);
  }
  return *executable_;
}

}  // namespace tercel
