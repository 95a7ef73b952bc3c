#pragma once

#include <array>
#include <atomic>

#include "runtime/session_core.h"

namespace tercel {

/// A `Stream` behind its handle.
///
/// Each state has two buffers. A step reads one and writes the other, and they change places only when it has
/// succeeded.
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
    /// The first is the one that is written next.
    std::array<Tensor, 2> buffers;
    Tensor next;
  };

  void add_state(const StatePair& pair);
  void tie_axes(State& state) const;
  void bind(std::span<const Tensor> inputs);
  void start_afresh();
  void* place_output(size_t position, DataType type, const Shape& shape, PlaceOutput place);
  void* place_state(State& state, DataType type, const Shape& shape);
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
  bool is_fresh_ = true;
  std::atomic<bool> is_in_use_ = false;
};

}  // namespace tercel
