// The operators that make a boolean of two values.

#include "ops/math/broadcast_loop.h"
#include "ops/math/element_task.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

/// A set of the ways in which two values can be ordered. With a NaN, none of them holds.
struct Orderings {
  bool less = false;
  bool equal = false;
  bool greater = false;

  bool overlaps(const Orderings& other) const {
    return (less && other.less) || (equal && other.equal) || (greater && other.greater);
  }
};

Orderings possible_orderings(const Dim& a, const Dim& b) {
  return {.less = !(a - b).never_negative(),
          .equal = !(a - b - 1).never_negative() && !(b - a - 1).never_negative(),
          .greater = !(b - a).never_negative()};
}

class Comparison final : public Operator {
 public:
  Comparison(const NodeContext& node, Orderings accepted, kernels::ElementFunction loop)
      : accepted_(accepted), loop_(loop) {
    ignore_legacy_broadcast(node);
  }

  void infer_types(InferContext& context) const override {
    if (accepted_.less || accepted_.greater) context.require_number(0);
    context.require_class(
        0, {TypeClass::Float, TypeClass::Signed, TypeClass::Unsigned, TypeClass::Bool, TypeClass::String});
    context.require_one_type();
    context.set_type(0, DataType::Bool);
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, broadcast_inputs(context));
    follow_elementwise(context, [this](std::span<const Dim> operands) -> std::optional<Dim> {
      const Orderings possible = possible_orderings(operands[0], operands[1]);
      if (!possible.overlaps(accepted_)) return 0;
      if (!possible.overlaps({!accepted_.less, !accepted_.equal, !accepted_.greater})) return 1;
      return std::nullopt;
    });
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (type == DataType::String) return compare<std::string>(context);
    if (type == DataType::Float64) return compare<double>(context);
    if (type == DataType::UInt64) return compare<uint64_t>(context);
    if (is_float(type)) return compare<float>(context);
    compare<int64_t>(context);
  }

  Task prepare(const InferContext& context) const override { return element_task(*this, context, loop_); }

 private:
  template <class T>
  void compare(RunContext& context) const {
    binary_loop(context).transform(
        context.read<T>(0).data(), context.read<T>(1).data(), context.write<bool>(0).data(),
        [accepted = accepted_](const T& a, const T& b) -> bool {
          // Without branches, which data would defeat.
          const bool less = a < b;
          const bool equal = a == b;
          const bool greater = a > b;
          return (accepted.less & less) | (accepted.equal & equal) | (accepted.greater & greater);
        });
  }

  Orderings accepted_;
  kernels::ElementFunction loop_;
};

class Logical final : public Operator {
 public:
  /// The result when none, one and both of the operands are true.
  using Table = std::array<bool, 3>;

  Logical(const NodeContext& node, Table table, kernels::ElementFunction loop) : table_(table), loop_(loop) {
    ignore_legacy_broadcast(node);
  }

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::Bool});
    context.require_one_type();
  }
  void infer_shapes(InferContext& context) const override { context.set_shape(0, broadcast_inputs(context)); }

  void run(RunContext& context) const override {
    const auto bytes = [&](size_t i) { return static_cast<const std::uint8_t*>(context.input(i).data()); };
    binary_loop(context).transform(bytes(0), bytes(1), context.write<bool>(0).data(),
                                   [table = table_](int a, int b) { return table[(a != 0) + (b != 0)]; });
  }

  Task prepare(const InferContext& context) const override { return element_task(*this, context, loop_); }

 private:
  Table table_;
  kernels::ElementFunction loop_;
};

}  // namespace

void register_comparison(OpRegistry& registry) {
  using Loop = kernels::ElementFunction;
  add_binary<Comparison>(registry, "Equal", 1, kElementwise, Orderings{.equal = true}, Loop::Equal);
  add_binary<Comparison>(registry, "Less", 1, kElementwise, Orderings{.less = true}, Loop::Less);
  add_binary<Comparison>(registry, "Greater", 1, kElementwise, Orderings{.greater = true}, Loop::Greater);
  add_binary<Comparison>(registry, "LessOrEqual", 12, kElementwise, Orderings{.less = true, .equal = true},
                         Loop::LessOrEqual);
  add_binary<Comparison>(registry, "GreaterOrEqual", 12, kElementwise,
                         Orderings{.equal = true, .greater = true}, Loop::GreaterOrEqual);
  add_binary<Logical>(registry, "And", 1, kElementwise, Logical::Table{false, false, true}, Loop::And);
  add_binary<Logical>(registry, "Or", 1, kElementwise, Logical::Table{false, true, true}, Loop::Or);
  add_binary<Logical>(registry, "Xor", 1, kElementwise, Logical::Table{false, true, false}, Loop::Xor);
}

}  // namespace tercel
