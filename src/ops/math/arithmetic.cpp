// The operators that combine two or more numbers of one type into another of that type.

#include <cmath>

#include "ops/common/broadcast.h"
#include "ops/common/sharing.h"
#include "ops/math/broadcast_loop.h"
#include "ops/math/element_task.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

using kernels::Binary;
using kernels::ElementFunction;

/// An operator has the types that it has functions for.
struct ArithmeticRule {
  double (*real)(double, double) = nullptr;
  /// On values widened to 64 bits, so that the result wraps when it is narrowed again.
  uint64_t (*integer)(uint64_t, uint64_t) = nullptr;
  /// For signed types, where the sign matters.
  int64_t (*signed_integer)(int64_t, int64_t) = nullptr;
  /// For shape arithmetic, when at least one operand is not a number.
  Dim (*symbolic)(const Dim&, const Dim&) = nullptr;
  /// For float32, and for the other usual types.
  std::optional<Binary> kernel;
  std::optional<ElementFunction> loop;
  /// Input 0 may not be broadcast.
  bool keeps_shape = false;
  /// The result is divided by the number of inputs.
  bool averages = false;
};

constexpr auto kPlus = [](auto a, auto b) { return a + b; };
constexpr auto kMinus = [](auto a, auto b) { return a - b; };
constexpr auto kTimes = [](auto a, auto b) { return a * b; };
constexpr auto kSmaller = [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; };
constexpr auto kLarger = [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; };

template <class T>
T nonzero_divisor(T divisor) {
  require(divisor != 0, "an integer is divided by zero");
  return divisor;
}

// The processor traps on the least integer over -1.
int64_t truncated_quotient(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(-static_cast<uint64_t>(a)) : a / nonzero_divisor(b);
}
int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % nonzero_divisor(b); }
uint64_t unsigned_remainder(uint64_t a, uint64_t b) { return a % nonzero_divisor(b); }

int64_t floored_remainder(int64_t a, int64_t b) {
  const int64_t rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double real_floored_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Dim symbolic_quotient(const Dim& a, const Dim& b) {
  if (const std::optional<Dim> quotient = exact_div(a, b)) return *quotient;
  return a.never_negative() && b.never_negative() ? floor_div(a, b) : opaque_dim("div", a, b);
}

Dim symbolic_smaller(const Dim& a, const Dim& b) {
  return (b - a).never_negative() ? a : (a - b).never_negative() ? b : min_dim(a, b);
}

Dim symbolic_larger(const Dim& a, const Dim& b) {
  return (a - b).never_negative() ? a : (b - a).never_negative() ? b : max_dim(a, b);
}

constexpr ArithmeticRule kAddRule{kPlus,       kPlus,
                                  nullptr,     [](const Dim& a, const Dim& b) { return a + b; },
                                  Binary::Add, ElementFunction::Add};
constexpr ArithmeticRule kSubRule{kMinus,      kMinus,
                                  nullptr,     [](const Dim& a, const Dim& b) { return a - b; },
                                  Binary::Sub, ElementFunction::Sub};
constexpr ArithmeticRule kMulRule{kTimes,      kTimes,
                                  nullptr,     [](const Dim& a, const Dim& b) { return a * b; },
                                  Binary::Mul, ElementFunction::Mul};
constexpr ArithmeticRule kDivRule{[](double a, double b) { return a / b; },
                                  [](uint64_t a, uint64_t b) { return a / nonzero_divisor(b); },
                                  truncated_quotient,
                                  symbolic_quotient,
                                  Binary::Div,
                                  ElementFunction::Div};
constexpr ArithmeticRule kMinRule{kSmaller,         kSmaller,    kSmaller,
                                  symbolic_smaller, Binary::Min, ElementFunction::Min};
constexpr ArithmeticRule kMaxRule{kLarger,         kLarger,     kLarger,
                                  symbolic_larger, Binary::Max, ElementFunction::Max};
constexpr ArithmeticRule kSumRule{.real = kPlus, .kernel = Binary::Add, .loop = ElementFunction::Add};
constexpr ArithmeticRule kMeanRule{.real = kPlus, .kernel = Binary::Add, .averages = true};
constexpr ArithmeticRule kPReluRule{
    .real = [](double x, double slope) { return x < 0 ? x * slope : x; },
    .integer = [](uint64_t x, uint64_t /*slope*/) { return x; },
    .signed_integer =
        [](int64_t x, int64_t slope) {
          return x < 0 ? static_cast<int64_t>(static_cast<uint64_t>(x) * slope) : x;
        },
    .kernel = Binary::PRelu,
    .keeps_shape = true};

ArithmeticRule mod_rule(const NodeContext& node) {
  if (node.get_flag("fmod")) {
    return {[](double a, double b) { return std::fmod(a, b); },
            unsigned_remainder,
            truncated_remainder,
            [](const Dim& a, const Dim& b) { return exact_div(a, b) ? 0 : opaque_dim("fmod", a, b); },
            {},
            ElementFunction::Fmod};
  }
  require(node.opset() >= 28 || !is_float(node.type(0)),
          "before opset 28, the remainder of {} numbers needs the attribute fmod = 1", node.type(0));
  return {real_floored_remainder,
          unsigned_remainder,
          floored_remainder,
          [](const Dim& a, const Dim& b) { return exact_div(a, b) ? 0 : opaque_dim("mod", a, b); },
          {},
          ElementFunction::Mod};
}

ArithmeticRule bit_shift_rule(const NodeContext& node) {
  if (node.opset() < 28) node.require_class(0, {TypeClass::Unsigned});
  require(node.has("direction"), "the attribute 'direction' is required");
  enum class Direction { Left, Right };
  if (node.get_choice<Direction>("direction", {"LEFT", "RIGHT"}) == Direction::Left) {
    return {.integer = [](uint64_t x, uint64_t bits) { return bits < 64 ? x << bits : 0; },
            .loop = ElementFunction::ShiftLeft};
  }
  return {.integer = [](uint64_t x, uint64_t bits) { return bits < 64 ? x >> bits : 0; },
          .signed_integer = [](int64_t x, int64_t bits) { return x >> (bits >= 0 && bits < 64 ? bits : 63); },
          .loop = ElementFunction::ShiftRight};
}

/// Folds its inputs from the left.
class Arithmetic final : public Operator, public SharesMemory {
 public:
  Arithmetic(const NodeContext& node, const ArithmeticRule& rule)
      : rule_(rule), alone_(node.input_count() == 1) {
    ignore_legacy_broadcast(node);
  }
  Arithmetic(const NodeContext& node, ArithmeticRule (*rule_of)(const NodeContext&))
      : Arithmetic(node, rule_of(node)) {}

  bool is_view() const override { return alone_; }

  void infer_types(InferContext& context) const override {
    if (!rule_.real) context.require_integer(0);
    if (!rule_.integer) context.require_float(0);
    context.require_number(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    if (rule_.keeps_shape) require_broadcasts_to(context, 1, context.shape(0), "the slope");
    context.set_shape(0, rule_.keeps_shape ? context.shape(0) : broadcast_inputs(context));
    if (rule_.symbolic)
      follow_elementwise(context, [this](std::span<const Dim> operands) { return follow(operands); });
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (alone_) {
      context.copy_input(0, 0);
    } else if (is_float(type)) {
      const std::span<double> y = fold<double>(context, rule_.real);
      if (!rule_.averages) return;
      for (double& sum : y) sum /= static_cast<double>(context.input_count());
    } else if (type_class(type) == TypeClass::Unsigned) {
      fold<uint64_t>(context, rule_.integer);
    } else {
      fold<int64_t>(context, [this](int64_t a, int64_t b) { return on_signed(a, b); });
    }
  }

  Task prepare(const InferContext& context) const override {
    if (alone_) return {};
    const Shape shape = context.output_sizes(0);
    // The float kernels take rows that are shorter than a vector one element at a time.
    constexpr int64_t kShortRow = 16;
    const bool has_kernel = rule_.kernel && context.type(0) == DataType::Float32;
    if (rule_.loop && context.input_count() == 2 &&
        (!has_kernel ||
         (element_count(shape) > 4 * kShortRow &&
          BroadcastLoop(shape, {context.sizes(0), context.sizes(1)}).row_length() < kShortRow))) {
      return element_task(*this, context, *rule_.loop);
    }
    if (!has_kernel) return {};
    std::vector<BroadcastLoop> loops;
    for (size_t i = 1; i < context.input_count(); ++i) {
      loops.push_back({shape, {i == 1 ? context.sizes(0) : shape, context.sizes(i)}});
    }
    if (rule_.averages) loops.push_back({shape, {shape, IntSpan()}});
    return [loops = std::move(loops), kernel = *rule_.kernel](RunContext& run) {
      const auto input_count = static_cast<float>(run.input_count());
      float* y = run.output_floats(0);
      for (size_t i = 0; i < loops.size(); ++i) {
        if (i > 0) run.check_watches();
        const bool divides = i + 1 == run.input_count();
        const float* a = i == 0 ? run.floats(0) : y;
        const float* b = divides ? &input_count : run.floats(i + 1);
        loops[i].run(run.pool(), [&](const BroadcastBlock& block) {
          kernels::combine(divides ? Binary::Div : kernel, block, a, b, y);
        });
      }
    };
  }

  /// A third input would be read after the output is first written.
  Sharing sharing(const InferContext& context) const override {
    return rule_.kernel && context.input_count() == 2 ? in_place_for_floats(context) : Sharing();
  }

 private:
  int64_t on_signed(int64_t a, int64_t b) const {
    return rule_.signed_integer ? rule_.signed_integer(a, b) : static_cast<int64_t>(rule_.integer(a, b));
  }

  std::optional<Dim> follow(std::span<const Dim> operands) const {
    Dim result = operands.front();
    for (const Dim& next : operands.subspan(1)) {
      result = result.known() && next.known() ? on_signed(result.value(), next.value())
                                              : rule_.symbolic(result, next);
    }
    return result;
  }

  template <class T, class Function>
  static std::span<T> fold(RunContext& context, Function function) {
    const std::span<T> y = context.write<T>(0);
    const Shape& shape = context.output(0).shape();
    for (size_t i = 1; i < context.input_count(); ++i) {
      if (i > 1) context.check_watches();
      const BroadcastLoop loop(shape, {i == 1 ? context.input(0).shape() : shape, context.input(i).shape()});
      const T* a = i == 1 ? context.read<T>(0).data() : y.data();
      loop.transform(a, context.read<T>(i).data(), y.data(), function);
    }
    return y;
  }

  ArithmeticRule rule_;
  bool alone_;
};

}  // namespace

void register_arithmetic(OpRegistry& registry) {
  const auto traits_for = [](const ArithmeticRule& rule) {
    return Traits{.elementwise = true, .binary_kernel = rule.averages ? std::nullopt : rule.kernel};
  };
  const auto add = [&](std::string_view name, int64_t since, const ArithmeticRule& rule) {
    add_binary<Arithmetic>(registry, name, since, traits_for(rule), rule);
  };
  add("Add", 1, kAddRule);
  add("Sub", 1, kSubRule);
  add("Mul", 1, kMulRule);
  add("Div", 1, kDivRule);
  add("PRelu", 1, kPReluRule);
  add("BitwiseAnd", 18,
      {.integer = [](auto a, auto b) { return a & b; }, .loop = ElementFunction::BitwiseAnd});
  add("BitwiseOr", 18, {.integer = [](auto a, auto b) { return a | b; }, .loop = ElementFunction::BitwiseOr});
  add("BitwiseXor", 18,
      {.integer = [](auto a, auto b) { return a ^ b; }, .loop = ElementFunction::BitwiseXor});
  add_binary<Arithmetic>(registry, "Mod", 10, {.elementwise = true, .rounding = Traits::Rounding::Magnifies},
                         &mod_rule);
  add_binary<Arithmetic>(registry, "BitShift", 11, kElementwise, &bit_shift_rule);

  const auto add_variadic = [&](std::string_view name, const ArithmeticRule& rule) {
    registry.add<Arithmetic>(name, {.inputs = {1, Arity::kMany}, .traits = traits_for(rule)}, rule);
  };
  add_variadic("Min", kMinRule);
  add_variadic("Max", kMaxRule);
  add_variadic("Sum", kSumRule);
  add_variadic("Mean", kMeanRule);
}

}  // namespace tercel
