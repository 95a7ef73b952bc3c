// The Reduce operators.

#include <cmath>
#include <limits>
#include <numeric>

#include "ops/common/int_list.h"
#include "ops/math/broadcast_loop.h"
#include "ops/math/reduce_task.h"
#include "ops/registry.h"

namespace tercel {
namespace {

using kernels::Reduction;

struct ReduceRule {
  /// The result for no elements. For integers, an infinity stands for the type's limit.
  double neutral = 0;
  /// These take one more element into the result. Without `integer`, integers go through `real`.
  double (*real)(double, double) = nullptr;
  uint64_t (*integer)(uint64_t, uint64_t) = nullptr;
  /// For signed types, where the sign matters.
  int64_t (*signed_integer)(int64_t, int64_t) = nullptr;
  std::optional<Reduction> kernel;
  ReduceFinish finish = ReduceFinish::Nothing;
  /// For shape arithmetic.
  Dim (*symbolic)(const Dim&, const Dim&) = nullptr;
  int64_t axes_input_since = 18;
};

double log_of_summed_exps(double a, double b) {
  if (a == b && std::isinf(a)) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// The greatest or least value of an integer or boolean type, widened to 64 bits.
uint64_t integer_limit(DataType type, bool greatest) {
  const bool is_signed = type_class(type) == TypeClass::Signed;
  const uint64_t top = ~uint64_t{0} >> (64 - bit_width(type) + (is_signed ? 1 : 0));
  return greatest ? top : is_signed ? ~top : 0;
}

class Reduce final : public Operator {
 public:
  Reduce(const NodeContext& node, const ReduceRule& rule)
      : rule_(rule),
        axes_(node, "axes", 1, rule.axes_input_since),
        keeps_axes_(node.get_flag("keepdims", true)),
        empty_means_none_(node.opset() >= rule.axes_input_since && node.get_flag("noop_with_empty_axes")) {}

  void infer_types(InferContext& context) const override {
    const bool compares = rule_.kernel == Reduction::Max || rule_.kernel == Reduction::Min;
    if (!compares || context.type(0) != DataType::Bool) context.require_number(0);
  }

  void infer_shapes(InferContext& context) const override {
    const int64_t rank = context.rank(0);
    const std::optional<Dims> axes = axes_.elements(context);
    if (const auto numbers = axes ? known_sizes(*axes) : std::nullopt) {
      const SmallInts reduced = reduced_flags(*numbers, rank);
      Dims shape;
      for (int64_t axis = 0; axis < rank; ++axis) {
        if (reduced[axis] == 0 || keeps_axes_)
          shape.push_back(reduced[axis] == 0 ? context.shape(0)[axis] : 1);
      }
      if (rule_.symbolic && product(shape).is(1)) follow(context);
      context.set_shape(0, std::move(shape));
    } else if (keeps_axes_ || axes) {
      const int64_t removed = keeps_axes_ ? 0 : std::ssize(*axes);
      require(removed <= rank, "{} axes cannot be reduced in a tensor of rank {}", removed, rank);
      context.set_shape(0, unknown_shape(context, rank - removed, context.dim_from({1})));
    }
  }

  void run(RunContext& context) const override {
    const DataType type = context.input(0).type();
    if (is_float(type) || !rule_.integer) return accumulate<double>(context, rule_.neutral, rule_.real);
    const uint64_t neutral = std::isinf(rule_.neutral) ? integer_limit(type, rule_.neutral > 0)
                                                       : static_cast<uint64_t>(rule_.neutral);
    if (type_class(type) != TypeClass::Signed) return accumulate<uint64_t>(context, neutral, rule_.integer);
    accumulate<int64_t>(context, static_cast<int64_t>(neutral), [this](int64_t a, int64_t b) {
      return rule_.signed_integer ? rule_.signed_integer(a, b) : static_cast<int64_t>(rule_.integer(a, b));
    });
  }

  Task prepare(const InferContext& context) const override {
    const std::optional<std::vector<int64_t>> axes = axes_.numbers(context);
    if (!axes || !rule_.kernel) return {};
    const Shape shape = context.sizes(0);
    const SmallInts kept = kept_shape(shape, *axes);
    if (context.type(0) != DataType::Float32) {
      if (rule_.finish > ReduceFinish::DivideByCount) return {};
      return typed_reduce_task(context.type(0), *rule_.kernel, rule_.finish == ReduceFinish::DivideByCount,
                               shape, kept);
    }
    Task task = reduce_task(*rule_.kernel, rule_.finish, shape, kept);
    if (!task || rule_.kernel != Reduction::Product) return task;
    // A part of a product may leave the range of floats though the whole does not.
    return [this, task = std::move(task)](RunContext& step) {
      task(step);
      const std::span<const float> y = step.write<float>(0);
      if (!std::all_of(y.begin(), y.end(), [](float each) { return std::isnormal(each); })) run(step);
    };
  }

 private:
  SmallInts reduced_flags(IntSpan axes, int64_t rank) const {
    SmallInts flags(rank, axes.empty() && !empty_means_none_ ? 1 : 0);
    for (const int64_t axis : distinct_axes(axes, rank)) flags[axis] = 1;
    return flags;
  }

  SmallInts kept_shape(IntSpan shape, IntSpan axes) const {
    SmallInts kept = reduced_flags(axes, std::ssize(shape));
    for (size_t axis = 0; axis < shape.size(); ++axis) kept[axis] = kept[axis] != 0 ? 1 : shape[axis];
    return kept;
  }

  void follow(InferContext& context) const {
    const std::optional<Dims>& elements = context.input(0).elements;
    if (!elements || context.type(0) != DataType::Int64) return;
    try {
      const Dim neutral = static_cast<int64_t>(rule_.neutral);
      context.set_elements(0, {std::accumulate(elements->begin(), elements->end(), neutral, rule_.symbolic)});
    } catch (const Error&) {
      return;  // A size overflowed, where the running operator wraps.
    }
  }

  template <class T, class Step>
  void accumulate(RunContext& context, T neutral, Step step) const {
    const Shape& shape = context.input(0).shape();
    const std::span<const T> x = context.read<T>(0);
    const std::span<T> y = context.write<T>(0);
    std::fill(y.begin(), y.end(), neutral);
    if (!x.empty()) {
      // The loop's output is this operator's input: the results are what is broadcast.
      BroadcastLoop(shape, {kept_shape(shape, axes_.read(context))}).run([&](const BroadcastBlock& block) {
        for (int64_t row = 0; row < block.rows; ++row) {
          for (int64_t i = 0; i < block.columns; ++i) {
            T& result = y[block.inputs[0].at(row, i)];
            result = step(result, x[block.output_at(row) + i]);
          }
        }
      });
    }
    const size_t count = x.size() / y.size();
    for (T& result : y) result = finished(result, static_cast<T>(count));
  }

  template <class T>
  T finished(T value, T terms) const {
    switch (rule_.finish) {
      case ReduceFinish::Nothing: break;
      case ReduceFinish::DivideByCount: return std::is_integral_v<T> && terms == 0 ? 0 : value / terms;
      case ReduceFinish::SquareRoot: return static_cast<T>(std::sqrt(value));
      case ReduceFinish::Logarithm: return static_cast<T>(std::log(value));
    }
    return value;
  }

  ReduceRule rule_;
  IntList axes_;
  bool keeps_axes_;
  bool empty_means_none_;
};

}  // namespace

void register_reduce(OpRegistry& registry) {
  using enum ReduceFinish;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto sum = [](auto a, auto x) { return a + x; };
  const auto times = [](auto a, auto x) { return a * x; };
  const auto squares = [](auto a, auto x) { return a + x * x; };
  const auto least = [](auto a, auto x) { return x < a || std::isnan(x) ? x : a; };
  const auto greatest = [](auto a, auto x) { return x > a || std::isnan(x) ? x : a; };
  const auto sizes = [](double a, double x) { return a + std::abs(x); };
  const auto signed_sizes = [](int64_t a, int64_t x) {
    return static_cast<int64_t>(x < 0 ? a - static_cast<uint64_t>(x) : a + static_cast<uint64_t>(x));
  };
  const auto add = [&](std::string_view name, const ReduceRule& rule, const Traits& traits = {}) {
    registry.add<Reduce>(name, {.inputs = {1, 2}, .traits = traits}, rule);
  };

  add("ReduceSum",
      {0, sum, sum, nullptr, Reduction::Sum, Nothing, [](const Dim& a, const Dim& x) { return a + x; }, 13},
      kHidesRounding);
  add("ReduceProd", {1, times, times, nullptr, Reduction::Product, Nothing,
                     [](const Dim& a, const Dim& x) { return a * x; }});
  add("ReduceMean", {0, sum, sum, nullptr, Reduction::Sum, DivideByCount}, kHidesRounding);
  add("ReduceMin", {kInfinity, least, least, least, Reduction::Min});
  add("ReduceMax", {-kInfinity, greatest, greatest, greatest, Reduction::Max});
  add("ReduceSumSquare", {0, squares, squares, nullptr, Reduction::SumOfSquares}, kHidesRounding);
  add("ReduceL1", {0, sizes, sum, signed_sizes, Reduction::SumOfSizes}, kHidesRounding);
  add("ReduceL2", {0, squares, nullptr, nullptr, Reduction::SumOfSquares, SquareRoot}, kHidesRounding);
  add("ReduceLogSum", {0, sum, nullptr, nullptr, Reduction::Sum, Logarithm});
  add("ReduceLogSumExp", {-kInfinity, log_of_summed_exps, nullptr, nullptr, Reduction::LogSumExp});
}

}  // namespace tercel
