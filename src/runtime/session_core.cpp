#include "runtime/session_core.h"

#include "base/cpu_count.h"
#include "base/text.h"
#include "graph/signature.h"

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

SessionCore::SessionCore(const ModelDef& model, const SessionOptions& options)
    : optimize_(options.optimize), limits_(options), pool_(make_pool(options.threads)) {
  const RunLimits::Scope scope(limits_, MemoryBudget::Scope::Work::Load);
  Analysis analysis = analyze(model, options.allow_newer_opset);
  require_supported(analysis, model.source);
  usual_inputs_ = analysis.graph.inputs;
  all_outputs_ = analysis.graph.outputs;
  for (const ValueDecl& input : usual_inputs_) input_facts_.push_back(analysis.facts.at(input.name));
  for (const ValueDecl& output : all_outputs_)
    output_facts_.push_back(without_contents(analysis.facts.at(output.name)));
  for (const ValueDecl& input :
       std::span(usual_inputs_).first(usual_inputs_.size() - analysis.starting_values.size())) {
    add_input(input, spec_of(input));
  }
  warnings_ = analysis.warnings;
  try {
    take_starting_values(analysis);
    std::vector<Tensor> starts;
    for (const Value& start : starting_values_) starts.push_back(start.tensor());
    executable_ = std::make_unique<Executable>(compile(std::move(analysis), pool_->threads(), optimize_),
                                               pool_, std::move(starts));
    defaults_ = InputsWithDefaults::of(model, usual_inputs_.size());
  } catch (const Error& error) {
    rethrow_in_source(model.source, error);
  }
  const std::vector<ValueSpec> inputs = input_specs(model.graph);
  for (size_t i = 0; i < all_outputs_.size(); ++i) {
    const ValueInfo& inferred = executable_->program().output_facts[i];
    ValueSpec spec = spec_of(all_outputs_[i], inferred);
    // Inference took the inputs with defaults for constants.
    if (!defaults_) merge_inferred_shape(spec, inferred, inputs);
    add_output(all_outputs_[i], spec);
  }
  input_names_ = DeclaredNames(all_inputs());
  output_names_ = DeclaredNames(all_outputs_);
  state_ = declared_state(model);
  if (state_.empty()) state_ = conventional_state(all_inputs(), all_outputs_);
}

void SessionCore::take_starting_values(const Analysis& analysis) {
  for (const NamedTensor& start : analysis.starting_values) {
    try {
      check_input(usual_inputs_[inputs().size() + starting_values_.size()], start.tensor);
    } catch (const Error& error) {
      reject("a state's starting value does not suit it: {}", error.what());
    }
    starting_values_.emplace_back(start.tensor.clone());
  }
}

const ValueDecl* SessionCore::find_input(std::string_view name) const {
  const std::optional<size_t> position = input_names_.find(name);
  return position ? &all_inputs()[*position] : nullptr;
}

ValueInfo SessionCore::input_facts(size_t position) const {
  return position < input_facts_.size() ? input_facts_[position] : input_info(all_inputs()[position]);
}

const Value& SessionCore::default_value(size_t position) const {
  return position < usual_inputs_.size() ? starting_values_[position - inputs().size()]
                                         : defaults_->value(position);
}

const Executable& SessionCore::executable_taking(size_t count) {
  if (count <= usual_inputs_.size()) return *executable_;
  const RunLimits::Scope scope(limits_, MemoryBudget::Scope::Work::Load);
  return defaults_->executable(pool_, optimize_);
}

BoundRun SessionCore::bind(const std::map<std::string, Value>& named) {
  const std::uint64_t cancellations = limits_.cancellations();
  const std::span<const ValueDecl> declared = all_inputs();
  size_t count = usual_inputs_.size();
  for (const auto& [name, value] : named) {
    const size_t position = input_position(name);
    check_input(declared[position], value);
    if (position >= count) count = declared.size();
  }
  std::vector<Value> values;
  std::vector<std::string> absent;
  for (size_t i = 0; i < count; ++i) {
    const auto given = named.find(declared[i].name);
    const bool has_default = i >= inputs().size();
    values.push_back(given != named.end() ? given->second : has_default ? default_value(i) : Value());
    if (given == named.end() && !has_default && declared[i].type.kind != TypeKind::Optional)
      absent.push_back(fmt::format("'{}' ({})", declared[i].name, describe(input_info(declared[i]))));
  }
  if (!absent.empty()) fail(ErrorCode::InvalidArgument, "missing input: {}", join(absent));
  return {executable_taking(count), std::move(values), limits_, cancellations};
}

std::vector<Value> BoundRun::run(StepObserver* observer) const {
  const RunLimits::Scope scope(limits);
  limits.fail_if_cancelled_since(cancellations_before);
  return executable.run(inputs, observer);
}

std::vector<Tensor> SessionCore::run(const std::vector<Tensor>& inputs) {
  const RunLimits::Scope scope(limits_);
  check_inputs(inputs);
  std::vector<Value> results = executable_->run(inputs);
  std::vector<Tensor> tensors;
  tensors.reserve(results.size());
  for (Value& result : results) {
    if (result.kind() != Value::Kind::Tensor) {
      fail(ErrorCode::InvalidArgument, "output '{}' is {}, not a tensor; use run_named",
           outputs()[tensors.size()].name, describe(result.kind()));
    }
    make_private(result);
    tensors.push_back(std::move(TensorAccess::mutable_tensor(result)));
  }
  return tensors;
}

std::vector<Value> SessionCore::run_named(const std::map<std::string, Value>& inputs,
                                          const std::vector<std::string>& output_names) {
  std::vector<size_t> wanted;
  for (const std::string& name : output_names) wanted.push_back(output_position(name));
  std::vector<Value> results = bind(inputs).run();
  if (!wanted.empty()) {
    std::vector<Value> chosen;
    for (const size_t position : wanted) chosen.push_back(results[position]);
    results = std::move(chosen);
  }
  for (Value& result : results) make_private(result);
  return results;
}

[[gnu::flatten]] void SessionCore::run_placed(std::span<const Tensor> inputs, PlaceOutput place) {
  const RunLimits::Scope scope(limits_);
  check_inputs(inputs);
  executable_->run_into(inputs, place);
}

[[gnu::flatten]] bool SessionCore::run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) {
  const RunLimits::Scope scope(limits_);
  check_inputs(inputs);
  return executable_->run_as_before(inputs, hooks);
}

}  // namespace tercel
