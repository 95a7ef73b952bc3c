// An LSTM of bytes. Its gates are 16-bit numbers with 12 bits of fraction, and its cell is 16-bit too.
#ifndef TERCEL_INT8_LSTM_C
#define TERCEL_INT8_LSTM_C

#include <stdint.h>

#include "int8_dense.c"

typedef struct {
  // 65536 times the sigmoid of i / 24.
  const int32_t* sigmoids;
  int32_t batch, steps, hidden;
  // The cell counts in steps of 2^cell_power, and stays within `cell_limit` of 0.
  int32_t cell_power, cell_limit;
  int32_t multiplier, shift, zero_point;
} tercel_int8_lstm_layer;

// The sigmoid of |x| / 24 / 2^bits, times 2^(16 + bits), between two entries of the table.
TERCEL_INLINE int32_t tercel_interpolated_sigmoid(const int32_t* table, int32_t x, int bits, int32_t beyond) {
  const int32_t size = x < 0 ? -x : x, entry = size >> bits;
  if (entry >= 255) return beyond;
  const int32_t below = tercel_flash_int(table + entry), above = tercel_flash_int(table + entry + 1);
  return (below << bits) + (size - (entry << bits)) * (above - below);
}

// These two take three times their argument, and give 15 bits of fraction.
static int32_t tercel_fixed_sigmoid(const int32_t* table, int32_t x) {
  const int32_t value = tercel_interpolated_sigmoid(table, x, 9, (int32_t)0x7FFF << 10);
  return (x >= 0 ? value + 512 : ((int32_t)1 << 25) - value + 511) >> 10;
}

static int32_t tercel_fixed_tanh(const int32_t* table, int32_t x) {
  const int32_t value = tercel_interpolated_sigmoid(table, x, 8, (int32_t)0xFFFF << 8) - ((int32_t)1 << 23);
  return (x >= 0 ? value + 128 : 127 - value) >> 8;
}

TERCEL_INLINE int32_t tercel_to_short(int32_t x) { return tercel_within(x, -32767 - 1, 32767); }

static int32_t tercel_gate_term(const tercel_product* product, const int32_t* sums, int32_t i) {
  const int32_t at = i * product->step;
  return tercel_to_short(tercel_rescale(sums[i], tercel_flash_int(product->multipliers + at),
                                        tercel_flash_int8(product->shifts + at)));
}

// `gates` has three times the input of each: input, forget, cell and output.
static void tercel_int8_lstm_cells(const tercel_int8_lstm_layer* layer, const int32_t* gates, uint8_t* h,
                                   int16_t* c) {
  const int32_t* const table = layer->sigmoids;
  const int32_t hidden = layer->hidden, half = (int32_t)1 << 30, to_gate = layer->cell_power + 12;
  for (int32_t i = 0; i < hidden; ++i, ++gates) {
    const int32_t kept = tercel_rescale(tercel_fixed_sigmoid(table, gates[hidden]) * c[i], half, -14);
    const int32_t added =
        tercel_rescale(tercel_fixed_sigmoid(table, gates[0]) * tercel_fixed_tanh(table, gates[2 * hidden]),
                       half, -29 - layer->cell_power);
    const int32_t sum = tercel_to_short(tercel_to_short(kept) + tercel_to_short(added));
    const int32_t cell = tercel_within(sum, -layer->cell_limit, layer->cell_limit);
    const int32_t thrice = to_gate >= 0 ? 3 * cell * ((int32_t)1 << to_gate)
                                        : (3 * cell + ((int32_t)1 << (-to_gate - 1))) >> -to_gate;
    const int32_t output = tercel_fixed_sigmoid(table, gates[3 * hidden]) * tercel_fixed_tanh(table, thrice);
    c[i] = (int16_t)cell;
    h[i] = tercel_to_byte(tercel_rescale(output, layer->multiplier, layer->shift), layer->zero_point, 0, 255);
  }
}

// `h` and `c` start as the first state, and end as the last. `y` may be null. `scratch` has room for the sums
// of both products, and then for what they need.
TERCEL_APART void tercel_int8_lstm(const tercel_int8_lstm_layer* layer, const tercel_product* of_input,
                                   const tercel_product* of_state, const uint8_t* x, uint8_t* h, int16_t* c,
                                   uint8_t* y, int32_t* scratch) {
  const int32_t hidden = layer->hidden, gates = 4 * hidden;
  for (int32_t item = 0; item < layer->batch; ++item, h += hidden, c += hidden) {
    for (int32_t step = 0; step < layer->steps; ++step, x += of_input->depth) {
      tercel_int8_dense(of_input, x, scratch, scratch + 2 * gates);
      tercel_int8_dense(of_state, h, scratch + gates, scratch + 2 * gates);
      for (int32_t i = 0; i < gates; ++i) {
        scratch[i] = 3 * tercel_to_short(tercel_gate_term(of_input, scratch, i) +
                                         tercel_gate_term(of_state, scratch + gates, i));
      }
      tercel_int8_lstm_cells(layer, scratch, h, c);
      if (y) memcpy(y + (item * layer->steps + step) * hidden, h, (size_t)hidden);
    }
  }
}

#endif
