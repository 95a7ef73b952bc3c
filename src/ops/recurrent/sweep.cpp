#include "ops/recurrent/sweep.h"

namespace tercel {

template <class T>
Sweep<T>::Sweep(RunContext& context, const RecurrentLayout& layout)
    : layout_(layout),
      longest_(layout.steps),
      sequence_(context.has_output(0) ? context.write<T>(0).data() : nullptr) {
  if (context.has_input(RecurrentInput::Lengths)) {
    lengths_ = context.read<std::int32_t>(RecurrentInput::Lengths);
    longest_ = 0;
    for (const int64_t length : lengths_) {
      require(length >= 0 && length <= layout.steps,
              "'sequence_lens' holds {}, but a length must be from 0 to {}", length, layout.steps);
      longest_ = std::max(longest_, length);
    }
  }
  const auto new_state = [&] {
    const std::span<T> state = context.scratch<T>(checked_mul(layout.batch, layout.padded));
    std::fill(state.begin(), state.end(), T{0});
    return state.data();
  };
  previous_ = new_state();
  for (size_t i = 0; i < states_.size(); ++i) {
    const size_t initial = RecurrentInput::InitialHidden + i;
    states_[i] = {context.has_input(initial) ? context.read<T>(initial).data() : nullptr, new_state(),
                  context.has_output(i + 1) ? context.write<T>(i + 1).data() : nullptr};
  }
}

template <class T>
void Sweep<T>::run(int64_t pass, FunctionRef<void(int64_t time)> step) {
  const int64_t size = layout_.hidden;
  for (const State& state : states_) {
    for (int64_t item = 0; item < layout_.batch; ++item) {
      copy_state(state.initial ? state.initial + layout_.state_row(pass, item) * size : nullptr,
                 state.current + item * layout_.padded);
    }
  }
  const bool backwards = pass == 1 || layout_.direction == RecurrentDirection::Reverse;
  for (int64_t i = 0; i < layout_.steps; ++i) {
    const int64_t time = backwards ? layout_.steps - 1 - i : i;
    if (time < longest_) {
      std::swap(previous_, states_[0].current);
      step(time);
    }
    for (int64_t item = 0; item < layout_.batch; ++item) {
      const bool active = is_active(item, time);
      if (!active && time < longest_) copy_state(previous(item), hidden(item));
      if (sequence_) {
        copy_state(active ? hidden(item) : nullptr, sequence_ + layout_.output_row(time, pass, item) * size);
      }
    }
  }
  for (const State& state : states_) {
    if (!state.last) continue;
    for (int64_t item = 0; item < layout_.batch; ++item) {
      // The standard leaves the last state of an empty sequence open. ONNX Runtime gives zeros.
      const bool has_run = longest_ > 0 && is_active(item, 0);
      copy_state(has_run ? state.current + item * layout_.padded : nullptr,
                 state.last + layout_.state_row(pass, item) * size);
    }
  }
}

template <class T>
void Sweep<T>::copy_state(const T* from, T* to) const {
  if (from) {
    std::copy_n(from, layout_.hidden, to);
  } else {
    std::fill_n(to, layout_.hidden, T{0});
  }
}

template class Sweep<float>;
template class Sweep<double>;

}  // namespace tercel
