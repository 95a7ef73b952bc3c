#include <cstring>

#include "ops/math/broadcast_loop.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

const std::uint8_t* where_condition(const RunContext& context) {
  return static_cast<const std::uint8_t*>(context.input(0).data());
}

/// `copy(from, to)` copies one element of `size` bytes.
template <class Copy>
void choose_elements(RunContext& context, const BroadcastBlock block, int64_t size, Copy copy) {
  const std::uint8_t* condition = where_condition(context);
  const auto* a = static_cast<const std::byte*>(context.input(1).data());
  const auto* b = static_cast<const std::byte*>(context.input(2).data());
  auto* y = static_cast<std::byte*>(context.output(0).mutable_data());
  const auto& [test, first, second] = block.inputs;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t i = 0; i < block.columns; ++i) {
      copy(condition[test.at(row, i)] != 0 ? a + first.at(row, i) * size : b + second.at(row, i) * size,
           y + (block.output_at(row) + i) * size);
    }
  }
}

template <size_t kSize>
void choose_by_size(RunContext& context, const BroadcastBlock& block) {
  choose_elements(context, block, kSize, [](const void* from, void* to) { std::memcpy(to, from, kSize); });
}

void choose_floats(RunContext& context, const BroadcastBlock& block) {
  kernels::choose(block, where_condition(context), context.floats(1), context.floats(2),
                  context.output_floats(0));
}

class Where final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::Bool});
    context.require_same_type(1, 2);
    context.set_type(0, context.type(1));
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, broadcast_inputs(context));
    follow_elementwise(context, [](std::span<const Dim> operands) -> std::optional<Dim> {
      if (operands[0].known() || operands[1] == operands[2]) return operands[operands[0].is(0) ? 2 : 1];
      return std::nullopt;
    });
  }

  void run(RunContext& context) const override {
    const DataType type = context.output(0).type();
    const BroadcastLoop loop(context.output(0).shape(),
                             {context.input(0).shape(), context.input(1).shape(), context.input(2).shape()});
    loop.run([&](const BroadcastBlock& block) {
      choose_elements(context, block, static_cast<int64_t>(element_size(type)),
                      [type](const void* from, void* to) { copy_elements(type, from, to, 1); });
    });
  }

  Task prepare(const InferContext& context) const override {
    void (*choose)(RunContext&, const BroadcastBlock&) = nullptr;
    switch (context.type(1) == DataType::String ? 0 : element_size(context.type(1))) {
      case 1: choose = choose_by_size<1>; break;
      case 2: choose = choose_by_size<2>; break;
      case 4: choose = context.type(1) == DataType::Float32 ? choose_floats : choose_by_size<4>; break;
      case 8: choose = choose_by_size<8>; break;
      default: return {};
    }
    const BroadcastLoop loop(context.output_sizes(0), {context.sizes(0), context.sizes(1), context.sizes(2)});
    return [loop, choose](RunContext& run) {
      loop.run(run.pool(), [&](const BroadcastBlock& block) { choose(run, block); });
    };
  }
};

}  // namespace

void register_where(OpRegistry& registry) {
  registry.add<Where>("Where", {.since = 9, .inputs = {3}, .traits = kElementwise});
}

}  // namespace tercel
