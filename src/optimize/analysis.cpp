#include "optimize/analysis.h"

#include "base/text.h"
#include "optimize/normalize.h"
#include "optimize/rewriter.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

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

}  // namespace

std::string NameSource::fresh(const std::string& hint) {
  // Hints are often made from fresh names, and would otherwise grow without end.
  constexpr size_t kLongestStem = 120;
  std::string name = hint;
  while (!taken_.insert(name).second) name = fmt::format("{}#{}", hint.substr(0, kLongestStem), ++serial_);
  return name;
}

Analysis analyze(const ModelDef& model) {
  Analysis analysis;
  try {
    normalize(model, analysis);
    declare_inputs(analysis);
    Rewriter::apply(analysis, {});
    for (const ValueDecl& output : analysis.graph.outputs) check_declared_output(output, analysis);
  } catch (const Error& error) {
    // Bad sizes and axes are argument errors elsewhere, but here they come from the model.
    rethrow_in_source(model.source, error,
                      error.code() == ErrorCode::InvalidArgument ? ErrorCode::InvalidModel : error.code());
  }
  return analysis;
}

void require_supported(const Analysis& analysis, const Source& source) {
  if (analysis.missing.empty()) return;
  std::vector<std::string> lines;
  for (const Missing& missing : analysis.missing) {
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
