#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "runtime/input_check.h"
#include "tercel/model.h"

namespace tercel {

/// Gives the memory for the output at a position.
using PlaceOutput = FunctionRef<void*(std::size_t, DataType, const Shape&)>;

/// What a language binding does during `run_as_before`.
struct RunHooks {
  PlaceOutput place_output;
  /// Calls the run, once all outputs are placed. A run that is known to take a few microseconds goes without.
  FunctionRef<void(FunctionRef<void()>)> do_long_run;
};

/// What a session and a stream have in common, so that each language binding calls both in one way.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  const std::vector<ValueSpec>& inputs() const { return inputs_; }
  const std::vector<ValueSpec>& outputs() const { return outputs_; }
  /// The input of this name, even if it is none of `inputs()`, or null.
  virtual const ValueDecl* find_input(std::string_view name) const = 0;

  /// These three are as in `Session`.
  virtual std::vector<Tensor> run(const std::vector<Tensor>& inputs) = 0;
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  virtual std::vector<Value> run_named(const std::map<std::string, Value>& inputs,
                                       const std::vector<std::string>& output_names) = 0;

  /// Asks once for each output's memory, as soon as its shape is known. An output that is not a tensor has
  /// the type `Undefined`, and is not written.
  virtual void run_placed(std::span<const Tensor> inputs, PlaceOutput place) = 0;
  /// The same, but returns false, having run nothing, unless the inputs have the shapes of the last run and
  /// these decide the shapes of all outputs.
  virtual bool run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) = 0;

 protected:
  void add_input(const ValueDecl& declared, ValueSpec spec);
  void add_output(const ValueDecl& declared, ValueSpec spec);
  void check_inputs(std::span<const Tensor> tensors) const;

 private:
  std::vector<ValueSpec> inputs_;
  std::vector<ValueSpec> outputs_;
  std::vector<ValueDecl> declared_inputs_;
  std::vector<ValueDecl> declared_outputs_;
};

}  // namespace tercel
