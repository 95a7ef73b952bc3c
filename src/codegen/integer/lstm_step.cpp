#include "codegen/integer/lstm_step.h"

#include <cmath>
#include <numeric>

namespace tercel {
namespace {

int32_t to_short(int32_t x) { return std::clamp<int32_t>(x, INT16_MIN, INT16_MAX); }

int32_t interpolated_sigmoid(int32_t x, int bits, int32_t beyond) {
  const std::vector<int32_t>& table = FixedLstmSpec::sigmoids();
  const int32_t entry = std::abs(x) >> bits;
  if (entry + 1 >= std::ssize(table)) return beyond;
  return (table[entry] << bits) + (std::abs(x) - (entry << bits)) * (table[entry + 1] - table[entry]);
}

/// These two take three times a number with 12 bits of fraction, and give 15 bits.
int32_t gate_sigmoid(int32_t x) {
  const int32_t value = interpolated_sigmoid(x, 9, 0x7FFF << 10);
  return (x >= 0 ? value + 512 : (1 << 25) - value + 511) >> 10;
}

int32_t gate_tanh(int32_t x) {
  const int32_t value = interpolated_sigmoid(x, 8, 0xFFFF << 8) - (1 << 23);
  return (x >= 0 ? value + 128 : 127 - value) >> 8;
}

/// Calls `step(x, h, c)` for each step of each item, on state that it changes in place.
template <class Data, class Cell, class Step>
void sweep_lstm(const LstmSizes& sizes, RunContext& context, const Step& step) {
  const std::span<const Data> x = context.read<Data>(0);
  const std::span<Data> h = context.scratch<Data>(sizes.batch * sizes.hidden);
  const std::span<Cell> c = context.scratch<Cell>(sizes.batch * sizes.hidden);
  std::ranges::copy(context.read<Data>(1), h.begin());
  std::ranges::copy(context.read<Cell>(2), c.begin());
  const std::span<Data> y = context.write<Data>(2);
  for (int64_t row = 0; row < sizes.batch * sizes.steps; ++row) {
    context.count_work(static_cast<double>(4 * sizes.hidden * (sizes.features + sizes.hidden)));
    const int64_t state = row / sizes.steps * sizes.hidden;
    step(&x[row * sizes.features], &h[state], &c[state]);
    std::copy_n(&h[state], sizes.hidden, &y[row * sizes.hidden]);
  }
  std::ranges::copy(h, context.write<Data>(0).begin());
  std::ranges::copy(c, context.write<Cell>(1).begin());
}

}  // namespace

void LstmSizes::infer(InferContext& context) const {
  context.set_type(1, context.type(2));
  context.set_shape(0, {batch, hidden});
  context.set_shape(1, {batch, hidden});
  context.set_shape(2, {batch, steps, hidden});
}

const std::vector<int32_t>& FixedLstmSpec::sigmoids() {
  static const std::vector<int32_t> kTable = [] {
    std::vector<int32_t> table(256);
    for (int i = 0; i < std::ssize(table); ++i)
      table[i] = static_cast<int32_t>(std::lround(65536 / (1 + std::exp(-i / 24.0))));
    return table;
  }();
  return kTable;
}

void FixedLstmSpec::run(RunContext& context) const {
  const std::span<int32_t> gates = context.scratch<int32_t>(4 * hidden);
  const std::span<int32_t> from_state = context.scratch<int32_t>(4 * hidden);
  const Multiplier to_cell = Multiplier::of(std::ldexp(1, -30 - cell_power));
  const int to_gate = cell_power + 12;
  sweep_lstm<uint8_t, int16_t>(*this, context, [&](const uint8_t* x, uint8_t* h, int16_t* c) {
    of_input.add_up(x, 0, gates);
    of_state.add_up(h, 0, from_state);
    for (size_t i = 0; i < gates.size(); ++i) {
      gates[i] = 3 * to_short(to_short(of_input.filters[i].multiplier.times(gates[i])) +
                              to_short(of_state.filters[i].multiplier.times(from_state[i])));
    }
    for (int64_t i = 0; i < hidden; ++i) {
      const int32_t kept = Multiplier::of(0x1p-15).times(gate_sigmoid(gates[hidden + i]) * c[i]);
      const int32_t added = to_cell.times(gate_sigmoid(gates[i]) * gate_tanh(gates[2 * hidden + i]));
      const int32_t cell = std::clamp(to_short(to_short(kept) + to_short(added)), -cell_limit, cell_limit);
      const int32_t thrice =
          to_gate >= 0 ? 3 * cell << to_gate : (3 * cell + (1 << (-to_gate - 1))) >> -to_gate;
      c[i] = static_cast<int16_t>(cell);
      h[i] = ByteRange{of_state.input_zero_point}.byte_of(
          to_hidden.times(gate_sigmoid(gates[3 * hidden + i]) * gate_tanh(thrice)));
    }
  });
}

void ClippedLstmSpec::run(RunContext& context) const {
  const std::span<double> gates = context.scratch<double>(4 * hidden);
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  sweep_lstm<double, double>(*this, context, [&](const double* x, double* h, double* c) {
    for (int64_t i = 0; i < 4 * hidden; ++i) {
      gates[i] = std::inner_product(x, x + features, &input_weights[i * features], double{bias[i]}) +
                 std::inner_product(h, h + hidden, &state_weights[i * hidden], 0.0);
    }
    for (int64_t i = 0; i < hidden; ++i) {
      const double cell =
          sigmoid(gates[hidden + i]) * c[i] + sigmoid(gates[i]) * std::tanh(gates[2 * hidden + i]);
      c[i] = std::clamp<double>(cell, -cell_limit, cell_limit);
      h[i] = sigmoid(gates[3 * hidden + i]) * std::tanh(c[i]);
    }
  });
}

}  // namespace tercel
