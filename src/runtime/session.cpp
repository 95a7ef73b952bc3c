#include "tercel/session.h"

#include <algorithm>

#include "base/cpu_count.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "graph/model_access.h"
#include "graph/signature.h"
#include "runtime/defaults.h"
#include "runtime/executable.h"
#include "runtime/input_check.h"
#include "runtime/run_limits.h"
#include "runtime/session_access.h"

namespace tercel {
namespace {

std::shared_ptr<ThreadPool> make_pool(int threads) {
  constexpr int kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads) {
    fail(ErrorCode::InvalidArgument, "threads is {}, but must be from 1 to {}, or 0 for all cores", threads,
         kMostThreads);
  }
  return std::make_shared<ThreadPool>(threads > 0 ? threads : usable_cores());
}

/// The caller may change a result, so it must not be a constant of the session, an input or another result.
void make_private(Value& result) {
  if (result.kind() != Value::Kind::Tensor || !TensorAccess::is_sole_owner(result.tensor()))
    result = deep_copy(result);
}

}  // namespace

class Session::Impl {
 public:
  Impl(const ModelDef& model, const SessionOptions& options)
      : optimize(options.optimize), limits(options), pool(make_pool(options.threads)) {
    const RunLimits::Scope scope(limits, MemoryBudget::Scope::Work::Load);
    Analysis analysis = analyze(model, options.allow_newer_opset);
    require_supported(analysis, model.source);
    declared_inputs = analysis.graph.inputs;
    declared_outputs = analysis.graph.outputs;
    inputs = input_specs(model.graph);
    for (const ValueDecl& output : declared_outputs)
      outputs.push_back(spec_of(output, analysis.facts.at(output.name)));
    warnings = analysis.warnings;
    try {
      executable =
          std::make_unique<Executable>(compile(std::move(analysis), pool->threads(), optimize), pool);
      defaults = InputsWithDefaults::of(model);
    } catch (const Error& error) {
      rethrow_in_source(model.source, error);
    }
    input_names = DeclaredNames(defaults ? defaults->inputs() : declared_inputs);
    output_names = DeclaredNames(declared_outputs);
  }

  void check_inputs(std::span<const Tensor> tensors) const {
    check_count(declared_inputs, tensors.size(), "input");
    for (size_t i = 0; i < tensors.size(); ++i) check_input(declared_inputs[i], tensors[i]);
  }

  BoundRun bind(const std::map<std::string, Value>& named) {
    const std::uint64_t cancellations = limits.cancellations();
    const std::span<const ValueDecl> declared = defaults ? defaults->inputs() : declared_inputs;
    bool overrides_default = false;
    for (const auto& [name, value] : named) {
      const size_t position = input_names.position_of(name, "input");
      check_input(declared[position], value);
      overrides_default = overrides_default || position >= declared_inputs.size();
    }
    std::vector<Value> values;
    std::vector<std::string> absent;
    for (size_t i = 0; i < (overrides_default ? declared.size() : declared_inputs.size()); ++i) {
      const auto given = named.find(declared[i].name);
      const bool has_default = i >= declared_inputs.size();
      values.push_back(given != named.end() ? given->second : has_default ? defaults->value(i) : Value());
      if (given == named.end() && !has_default && declared[i].type.kind != TypeKind::Optional) {
        absent.push_back(fmt::format("'{}' ({})", declared[i].name, describe(input_info(declared[i]))));
      }
    }
    if (!absent.empty()) fail(ErrorCode::InvalidArgument, "missing input: {}", join(absent));
    if (!overrides_default) return {*executable, std::move(values), limits, cancellations};
    const RunLimits::Scope scope(limits, MemoryBudget::Scope::Work::Load);
    return {defaults->executable(pool, optimize), std::move(values), limits, cancellations};
  }

  bool optimize;
  RunLimits limits;
  std::shared_ptr<ThreadPool> pool;
  std::vector<ValueDecl> declared_inputs;
  std::vector<ValueDecl> declared_outputs;
  std::vector<ValueSpec> inputs;
  std::vector<ValueSpec> outputs;
  std::vector<std::string> warnings;
  std::unique_ptr<Executable> executable;
  std::unique_ptr<InputsWithDefaults> defaults;
  /// Those with defaults come after the others.
  DeclaredNames input_names;
  DeclaredNames output_names;
};

Session::Session(const Model& model, const SessionOptions& options)
    : impl_(read_in_place(ModelAccess::definition(model).source.files,
                          [&] { return std::make_unique<Impl>(ModelAccess::definition(model), options); })) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const std::vector<ValueSpec>& Session::inputs() const { return impl_->inputs; }
const std::vector<ValueSpec>& Session::outputs() const { return impl_->outputs; }
const std::vector<std::string>& Session::warnings() const { return impl_->warnings; }
int Session::threads() const { return impl_->pool->threads(); }
void Session::cancel() const { impl_->limits.cancel(); }

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs) const {
  const RunLimits::Scope scope(impl_->limits);
  impl_->check_inputs(inputs);
  std::vector<Value> results = impl_->executable->run(inputs);
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (Value& result : results) {
    if (result.kind() != Value::Kind::Tensor) {
      fail(ErrorCode::InvalidArgument, "output '{}' is {}, not a tensor; use run_named",
           impl_->outputs[tensors.size()].name, describe(result.kind()));
    }
    make_private(result);
    tensors.push_back(std::move(TensorAccess::mutable_tensor(result)));
  }
  return tensors;
}

void Session::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  const RunLimits::Scope scope(impl_->limits);
  impl_->check_inputs(inputs);
  check_count(impl_->declared_outputs, outputs.size(), "output");
  check_output_memory(impl_->declared_outputs, inputs, outputs);
  impl_->executable->run_into(inputs, [&](size_t i, DataType type, const Shape& shape) {
    if (type == DataType::Undefined)
      fail(ErrorCode::InvalidArgument, "output '{}' is not a tensor; use run_named", impl_->outputs[i].name);
    if (outputs[i].type() == type && outputs[i].shape() == shape) return outputs[i].mutable_data();
    fail(ErrorCode::InvalidArgument, "output '{}' is {}{}, but the tensor given for it is {}{}",
         impl_->outputs[i].name, type, list_text(shape), outputs[i].type(), list_text(outputs[i].shape()));
  });
}

void SessionAccess::run_into(const Session& session, std::span<const Tensor> inputs, PlaceOutput place) {
  const RunLimits::Scope scope(session.impl_->limits);
  session.impl_->check_inputs(inputs);
  session.impl_->executable->run_into(inputs, place);
}

bool SessionAccess::run_as_before(const Session& session, std::span<const Tensor> inputs,
                                  const RunHooks& hooks) {
  const RunLimits::Scope scope(session.impl_->limits);
  session.impl_->check_inputs(inputs);
  return session.impl_->executable->run_as_before(inputs, hooks);
}

std::vector<Value> BoundRun::run(StepObserver* observer) const {
  const RunLimits::Scope scope(limits);
  limits.fail_if_cancelled_since(cancellations_before);
  return executable.run(inputs, observer);
}

const ValueSpec* SessionAccess::find_input(const Session& session, std::string_view name) {
  const std::vector<ValueSpec>& inputs = session.impl_->inputs;
  const size_t position = session.impl_->input_names.find(name).value_or(inputs.size());
  return position < inputs.size() ? &inputs[position] : nullptr;
}

BoundRun SessionAccess::bind(const Session& session, const std::map<std::string, Value>& inputs) {
  return session.impl_->bind(inputs);
}

std::vector<Value> Session::run_named(const std::map<std::string, Value>& inputs,
                                      const std::vector<std::string>& output_names) const {
  std::vector<size_t> wanted;
  for (const std::string& name : output_names)
    wanted.push_back(impl_->output_names.position_of(name, "output"));
  std::vector<Value> results = impl_->bind(inputs).run();
  if (!wanted.empty()) {
    std::vector<Value> chosen;
    for (const size_t position : wanted) chosen.push_back(results[position]);
    results = std::move(chosen);
  }
  for (Value& result : results) make_private(result);
  return results;
}

}  // namespace tercel
