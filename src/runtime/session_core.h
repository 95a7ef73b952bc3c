#pragma once

#include "graph/state.h"
#include "runtime/defaults.h"
#include "runtime/run_limits.h"
#include "runtime/session_access.h"

namespace tercel {

/// A `Session` behind its handle. Its streams share it.
class SessionCore final : public Runner {
 public:
  SessionCore(const ModelDef& model, const SessionOptions& options);

  const ValueDecl* find_input(std::string_view name) const override;
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override;
  std::vector<Value> run_named(const std::map<std::string, Value>& inputs,
                               const std::vector<std::string>& output_names) override;
  void run_placed(std::span<const Tensor> inputs, PlaceOutput place) override;
  bool run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) override;

  BoundRun bind(const std::map<std::string, Value>& named);

  /// Those of `inputs()`, then the state that has a starting value, then the other inputs with defaults.
  std::span<const ValueDecl> all_inputs() const { return defaults_ ? defaults_->inputs() : usual_inputs_; }
  size_t input_position(std::string_view name) const { return input_names_.position_of(name, "input"); }
  size_t output_position(std::string_view name) const { return output_names_.position_of(name, "output"); }
  std::span<const ValueDecl> all_outputs() const { return all_outputs_; }
  /// For a position past those of `inputs()`.
  const Value& default_value(size_t position) const;
  /// The quickest program that takes the first `count` of `all_inputs()`, and perhaps more of them.
  const Executable& executable_taking(size_t count);

  /// What the model declares, or else what convention shows.
  const std::vector<StatePair>& state() const { return state_; }
  /// What the analysis knows of an input and of an output.
  ValueInfo input_facts(size_t position) const;
  const ValueInfo& output_facts(size_t position) const { return output_facts_[position]; }

  RunLimits& limits() { return limits_; }
  int threads() const { return pool_->threads(); }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void take_starting_values(const Analysis& analysis);

  bool optimize_;
  RunLimits limits_;
  std::shared_ptr<ThreadPool> pool_;
  /// Those of `executable_`.
  std::vector<ValueDecl> usual_inputs_;
  std::vector<ValueDecl> all_outputs_;
  std::vector<ValueInfo> input_facts_;
  std::vector<ValueInfo> output_facts_;
  std::vector<Value> starting_values_;
  std::vector<StatePair> state_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<InputsWithDefaults> defaults_;
  DeclaredNames input_names_;
  DeclaredNames output_names_;
};

}  // namespace tercel
