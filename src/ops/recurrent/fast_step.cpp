#include "ops/recurrent/fast_step.h"

namespace tercel {
namespace {

using kernels::CellUpdate;

kernels::CellStep cell_step_of(const FastStep& step, int64_t item) {
  return {.size = step.layout.hidden,
          .stride = step.layout.padded,
          .activations = step.activations,
          .weights = step.recurrence,
          .separate_bias = step.separate_bias,
          .sums = step.sums + item * step.stride,
          .previous = step.sweep.previous(item),
          .hidden = step.sweep.hidden(item),
          .cell = step.sweep.cell(item),
          .peepholes = step.peepholes,
          .couples_gates = step.couples_gates};
}

/// Adds the products of `states` and the weights of `count` gates onto those gates' sums.
kernels::Gemm product_of_gates(const FastStep& step, const float* states, int64_t first, int64_t count) {
  const RecurrentLayout& layout = step.layout;
  float* target = step.sums + first * layout.padded;
  return {.a = {.data = states, .count = layout.batch, .depth = layout.hidden, .stride = layout.padded},
          .packed_b = step.recurrence + first * layout.padded * layout.hidden,
          .columns = count * layout.padded,
          .c = target,
          .c_stride = step.stride,
          .epilogue = {.residual = target}};
}

void multiply_batch_states(const FastStep& step, CellUpdate update) {
  const float* previous = step.sweep.previous(0);
  const auto accumulate = [&](const float* states, int64_t first, int64_t count) {
    parallel_gemm(product_of_gates(step, states, first, count), step.pool);
  };
  switch (update) {
    case CellUpdate::Rnn: return accumulate(previous, 0, 1);
    case CellUpdate::Lstm:
    case CellUpdate::PeepholeLstm: return accumulate(previous, 0, 4);
    case CellUpdate::GruReset: return accumulate(previous, 0, 2);
    case CellUpdate::GruCandidate: return accumulate(step.sweep.cell(0), 2, 1);
    case CellUpdate::GruLinearBeforeReset: {
      accumulate(previous, 0, 2);
      kernels::Gemm candidate = product_of_gates(step, previous, 2, 1);
      candidate.c = step.sweep.cell(0);
      candidate.c_stride = step.layout.padded;
      candidate.epilogue = {.bias = step.separate_bias};
      return parallel_gemm(candidate, step.pool);
    }
  }
}

/// A single item uses each weight once, so its step takes as long as loading them does.
void advance_single_item(const FastStep& step, CellUpdate update) {
  const kernels::CellStep cell = cell_step_of(step, 0);
  const bool descending = step.time % 2 != 0;
  // Below this, passing the state between cores in every step takes what sharing saves.
  constexpr int64_t kSharedBytes = 384 * 1024;
  const int64_t bytes = step.gates * cell.stride * cell.size * int64_t{sizeof(float)};
  if (bytes < kSharedBytes) return kernels::advance_cell(update, cell, 0, cell.stride, descending);
  const int64_t panel = kernels::gemm_tile().columns;
  const int64_t panels = cell.stride / panel;
  step.pool.parallel_for(panels, bytes / panels, [&](int64_t begin, int64_t end, int /*thread*/) {
    kernels::advance_cell(update, cell, begin * panel, end * panel, descending);
  });
}

}  // namespace

void FastStep::advance(CellUpdate update) const {
  if (layout.batch == 1) return advance_single_item(*this, update);
  if (layout.batch == 0) return;
  multiply_batch_states(*this, update);
  constexpr int64_t kUnitCost = 200;
  pool.parallel_for(layout.batch, kUnitCost * layout.hidden, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t item = begin; item < end; ++item) {
      if (sweep.is_active(item, time)) kernels::finish_cell(update, cell_step_of(*this, item));
    }
  });
}

}  // namespace tercel
