#include "optimize/analysis.h"

#include "base/mapped_file.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "optimize/newer_opsets.h"
#include "optimize/normalize.h"
#include "optimize/rewriter.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// What is known of a value, and its entries in the tables of a pass.
constexpr size_t kBytesPerValue = 1024;

void declare_inputs(Analysis& analysis) {
  for (const ValueDecl& input : analysis.graph.inputs) {
    try {
      analysis.facts[input.name] = input_info(input);
    } catch (const Error& error) {
      throw LocatedError(error.code(), input.location,
                         fmt::format("input '{}': {}", input.name, error.what()));
    }
  }
}

/// A declared type binds, but a declared shape is only a hint: exporters leave stale ones behind.
void check_declared_output(const ValueDecl& output, Analysis& analysis) {
  const ValueInfo& actual = analysis.facts.at(output.name);
  const Type& declared = output.type;
  if (actual.kind == TypeKind::Unknown || declared.kind != TypeKind::Tensor) return;
  if (actual.kind != TypeKind::Tensor ||
      (declared.element != DataType::Undefined && declared.element != actual.type)) {
    throw LocatedError(ErrorCode::InvalidModel, output.location,
                       fmt::format("output '{}' is declared as {}, but the graph gives {}", output.name,
                                   type_text(declared), describe(actual)));
  }
  if (!declared.shape || !actual.shape) return;
  Dims shape;
  for (const DeclaredDim& dim : *declared.shape) {
    const std::optional<int64_t> size = fixed_size(dim);
    shape.push_back(size ? Dim(*size) : Dim::symbol(dim.name, {}));
  }
  if (!shapes_may_match(shape, *actual.shape)) {
    analysis.warnings.push_back(fmt::format("output '{}' is declared with shape {}, but the graph gives {}",
                                            output.name, list_text(shape), list_text(*actual.shape)));
  }
}

Analysis analyze_graph(const ModelDef& model) {
  Analysis analysis;
  analysis.warnings = newer_opset_warnings(model);
  try {
    // The model, and the copy that is rewritten.
    MemoryBudget::charge_for_the_load(held_bytes(model) + 2 * copied_bytes(model));
    normalize(model, analysis);
    declare_inputs(analysis);
    Rewriter::apply(analysis, {});
    // Functions and decompositions have been expanded, within their own limit.
    MemoryBudget::charge_for_the_load(analysis.facts.size() * kBytesPerValue);
    for (const ValueDecl& output : analysis.graph.outputs) check_declared_output(output, analysis);
  } catch (const Error& error) {
    // Bad sizes and axes are argument errors elsewhere, but here they come from the model.
    rethrow_in_source(model.source, error,
                      error.code() == ErrorCode::InvalidArgument ? ErrorCode::InvalidModel : error.code());
  }
  return analysis;
}

}  // namespace

std::string NameSource::fresh(const std::string& hint) {
  // Hints are often made from fresh names, and would otherwise grow without end.
  constexpr size_t kLongestStem = 120;
  std::string name = hint;
  while (!taken_.insert(name).second) name = fmt::format("{}#{}", hint.substr(0, kLongestStem), ++serial_);
  return name;
}

Analysis analyze(const ModelDef& model, bool allow_newer_opset) {
  if (!allow_newer_opset) refuse_newer_opsets(model);
  return read_in_place(model.source.files, [&] { return analyze_graph(model); });
}

void require_supported(const Analysis& analysis, const Source& source) {
  require_supported(analysis.missing, source);
}

void require_supported(std::span<const Missing> all_missing, const Source& source) {
  if (all_missing.empty()) return;
  std::vector<std::string> lines;
  for (const Missing& missing : all_missing) {
    const std::string others = missing.count > 1 ? fmt::format(" and {} more", missing.count - 1) : "";
    lines.push_back(located_message(source, missing.location,
                                    fmt::format("{}{}: {}", missing.node, others, missing.what)));
  }
  throw Error(ErrorCode::Unsupported, join(lines, "\n"));
}

std::vector<const ValueInfo*> input_facts(const Node& node, const Analysis& analysis) {
  std::vector<const ValueInfo*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs)
    inputs.push_back(name.empty() ? nullptr : &analysis.facts.at(name));
  return inputs;
}

}  // namespace tercel
