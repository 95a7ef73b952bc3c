#pragma once

#include <atomic>

#include "runtime/session_core.h"
#include "runtime/state_value.h"

namespace tercel {

/// A `Stream` behind its handle.
class StreamCore final : public Runner {
 public:
  StreamCore(std::shared_ptr<SessionCore> session, const std::map<std::string, std::string>& more_state);

  const ValueDecl* find_input(std::string_view name) const override { return session_->find_input(name); }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) override;
  std::vector<Value> run_named(const std::map<std::string, Value>& inputs,
                               const std::vector<std::string>& output_names) override;
  void run_placed(std::span<const Tensor> inputs, PlaceOutput place) override;
  bool run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) override;

  void reset();
  void truncate(int64_t length);

 private:
  class Turn;

  /// An axis of a state that is as long as one of an input, as a batch is.
  struct TiedAxis {
    size_t axis;
    /// Among the session's inputs.
    size_t input;
    size_t input_axis;
  };

  struct State {
    /// Among the session's inputs and outputs.
    size_t input;
    size_t output;
    Tensor start;
    std::vector<TiedAxis> tied_axes;
    /// `start`, repeated along those axes.
    Tensor fitted_start;
    /// The cache of a cross-attention. A step that gives it empty means that it stays as it is.
    bool is_computed_once = false;
    StateValue value;
  };

  void add_state(const StatePair& pair);
  void tie_axes(State& state) const;
  void find_caches();
  size_t axis_to_truncate(const State& state, int64_t length, int64_t sliding_cache) const;
  void bind(std::span<const Tensor> inputs);
  void start_afresh();
  void* place_output(size_t position, DataType type, const Shape& shape, PlaceOutput place);
  void* place_state(State& state, DataType type, const Shape& shape, bool is_dense);
  std::vector<Tensor> step(std::span<const Tensor> inputs);
  void step_into(std::span<const Tensor> inputs, PlaceOutput place);
  std::optional<std::vector<Tensor>> usual_inputs(const std::map<std::string, Value>& inputs) const;
  std::vector<Value> step_with_dense_state(const std::map<std::string, Value>& inputs,
                                           std::span<const size_t> wanted);
  void advance();

  std::shared_ptr<SessionCore> session_;
  const Executable* executable_ = nullptr;
  std::vector<State> states_;
  /// The position of each of `inputs()` among the session's.
  std::vector<size_t> input_positions_;
  /// For each of the session's outputs: its position among `states_`, or else among `outputs()`.
  struct Destination {
    bool is_state = false;
    size_t position = 0;
  };
  std::vector<Destination> destinations_;
  /// All inputs of the next step.
  std::vector<Tensor> bound_;
  /// By slot of the program, or empty if no state is a cache.
  std::vector<Cache*> caches_;
  bool is_fresh_ = true;
  std::atomic<bool> is_in_use_ = false;
};

}  // namespace tercel
