// The walk through time that all recurrent operators share, on the plain path and the fast one.
#pragma once

#include <array>
#include <span>

#include "base/function_ref.h"
#include "ops/operator.h"

namespace tercel {

/// The positions of the inputs. Only LSTM has the last two.
struct RecurrentInput {
  enum : size_t { X, W, R, Bias, Lengths, InitialHidden, InitialCell, Peepholes };
};

enum class RecurrentDirection { Forward, Reverse, Bidirectional };

struct RecurrentLayout {
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  /// The room that one item's state, or one gate of it, takes while the layer runs.
  int64_t padded;
  RecurrentDirection direction;
  bool batch_first;

  int64_t directions() const { return direction == RecurrentDirection::Bidirectional ? 2 : 1; }
  int64_t input_row(int64_t time, int64_t item) const {
    return batch_first ? item * steps + time : time * batch + item;
  }
  int64_t state_row(int64_t pass, int64_t item) const {
    return batch_first ? item * directions() + pass : pass * batch + item;
  }
  int64_t output_row(int64_t time, int64_t pass, int64_t item) const {
    return batch_first ? input_row(time, item) * directions() + pass
                       : (time * directions() + pass) * batch + item;
  }
};

/// Holds a batch's states as float or double, and moves them from the initial inputs to the outputs.
template <class T>
class Sweep {
 public:
  /// Checks the sequence lengths.
  Sweep(RunContext& context, const RecurrentLayout& layout);

  /// Goes through one direction. `step` must write `hidden` and update `cell` for the items that are active
  /// at its time.
  void run(int64_t pass, FunctionRef<void(int64_t time)> step);

  bool is_active(int64_t item, int64_t time) const { return lengths_.empty() || time < lengths_[item]; }
  /// The items' states are `padded` apart. `previous` is the hidden state before this step.
  const T* previous(int64_t item) const { return previous_ + item * layout_.padded; }
  T* hidden(int64_t item) const { return states_[0].current + item * layout_.padded; }
  T* cell(int64_t item) const { return states_[1].current + item * layout_.padded; }

 private:
  struct State {
    const T* initial = nullptr;
    T* current = nullptr;
    T* last = nullptr;
  };

  /// Copies one item's state, or writes zeros if `from` is null.
  void copy_state(const T* from, T* to) const;

  RecurrentLayout layout_;
  std::span<const std::int32_t> lengths_;
  int64_t longest_;
  std::array<State, 2> states_;
  T* previous_ = nullptr;
  T* sequence_;
};

}  // namespace tercel
