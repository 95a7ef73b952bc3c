// Cast, CastLike and BitCast.

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

#include "ops/common/conversion.h"
#include "ops/math/elementwise.h"

namespace tercel {
namespace {

/// Without the blanks around it and a plus sign, which the parsers do not take.
std::string_view bare_numeral(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

/// Stores `text` as one element of `type`, if all of it spells a `T`.
template <class T>
bool store_numeral(std::string_view text, DataType type, void* target, Overflow overflow) {
  T value{};
  const char* end = text.data() + text.size();
  if constexpr (std::is_integral_v<T>) {
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (stop != end || error != std::errc()) return false;
  } else {
    // Out of range, the value is 0 or infinite, as wanted.
    const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
    if (stop != end || error == std::errc::invalid_argument) return false;
  }
  convert_elements(data_type_of<T>, &value, type, target, 1, overflow);
  return true;
}

void cast_from_strings(std::span<const std::string> texts, DataType type, void* target, Overflow overflow) {
  for (int64_t i = 0; i < std::ssize(texts); ++i) {
    const std::string_view text = bare_numeral(texts[i]);
    void* element = skip_elements(type, target, i);
    const bool whole = is_integer(type) && (store_numeral<int64_t>(text, type, element, overflow) ||
                                            store_numeral<uint64_t>(text, type, element, overflow));
    if (!whole && !store_numeral<double>(text, type, element, overflow)) {
      reject("element {} is \"{:.40}\", which is not a number", i, texts[i]);
    }
  }
}

void cast_to_strings(RunContext& context) {
  const Tensor& x = context.input(0);
  const std::span<const double> values = context.read<double>(0);
  const std::span<std::string> texts = context.write<std::string>(0);
  for (int64_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(values[i])) {
      texts[i] = std::isnan(values[i]) ? "NaN" : values[i] > 0 ? "INF" : "-INF";
    } else if (x.type() == DataType::Bool) {
      texts[i] = values[i] != 0 ? "1" : "0";
    } else {
      texts[i] = element_text(x, i);
    }
  }
}

DataType cast_target(const NodeContext& node) {
  if (node.node().op_type == "CastLike") return node.type(1);
  if (node.opset() < 6) unsupported("Cast needs opset 6 or later; convert the model to a newer opset");
  return node.get_data_type("to");
}

class Cast final : public Operator {
 public:
  explicit Cast(const NodeContext& node)
      : from_(node.type(0)),
        to_(cast_target(node)),
        overflow_(node.get_flag("saturate", true) ? Overflow::Saturate : Overflow::ToInfinityOrNan),
        rounding_(node.get_choice<Rounding>("round_mode", {"up", "down", "nearest"})) {}

  /// A saturating cast changes the infinities of float8e5m2.
  bool is_view() const override { return from_ == to_ && to_ != DataType::Float8E5M2; }

  void infer_types(InferContext& context) const override {
    for (const DataType type : {from_, to_}) {
      require(is_number(type) || type == DataType::Bool || type == DataType::String,
              "{} cannot be cast to {}", from_, to_);
    }
    context.set_type(0, to_);
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, context.shape(0));
    if (context.input_count() > 1) return;
    follow_elementwise(context, [this](std::span<const Dim> x) -> std::optional<Dim> {
      if (to_ != DataType::Bool) return x[0];
      return x[0].known() ? std::optional<Dim>(x[0].is(0) ? 0 : 1) : std::nullopt;
    });
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    void* y = context.output(0).mutable_data();
    if (is_view()) {
      context.copy_input(0, 0);
    } else if (to_ == DataType::String) {
      cast_to_strings(context);
    } else if (to_ == DataType::Float8E8M0 || from_ == to_) {
      cast_through_doubles(context);
    } else if (from_ == DataType::String) {
      cast_from_strings(x.values<std::string>(), to_, y, overflow_);
    } else if (is_float(from_) && bit_width(from_) == 16 && to_ == DataType::Float32) {
      // This is exact, and a load does it for each weight.
      convert_with_kernels(from_, x.data(), to_, y, x.size());
    } else {
      convert_elements(from_, x.data(), to_, y, x.size(), overflow_);
    }
  }

  Task prepare(const InferContext& /*context*/) const override {
    if (from_ == to_ || from_ == DataType::String || to_ == DataType::String || to_ == DataType::Float8E8M0)
      return {};
    return [this](RunContext& run) {
      const void* x = run.input(0).data();
      void* y = run.output(0).mutable_data();
      share_elements(run.pool(), run.input(0).size(), 16, [&](int64_t begin, int64_t end) {
        convert_with_kernels(from_, skip_elements(from_, x, begin), to_, skip_elements(to_, y, begin),
                             end - begin, overflow_);
      });
    };
  }

 private:
  enum class Rounding { Up, Down, Nearest };

  void cast_through_doubles(RunContext& context) const {
    const Tensor& x = context.input(0);
    const std::span<double> values = context.scratch<double>(x.size());
    if (from_ == DataType::String) {
      cast_from_strings(x.values<std::string>(), DataType::Float64, values.data(), overflow_);
    } else {
      convert_elements(from_, x.data(), DataType::Float64, values.data(), x.size());
    }
    if (to_ == DataType::Float8E8M0) {
      for (double& value : values) value = rounded_to_power_of_two(value);
    }
    convert_elements(DataType::Float64, values.data(), to_, context.output(0).mutable_data(), x.size(),
                     overflow_);
  }

  /// The conversion itself rounds to the nearest.
  double rounded_to_power_of_two(double value) const {
    if (value > 0 && value < 0x1p-127) return 0;
    if (rounding_ == Rounding::Nearest || !std::isfinite(value) || value <= 0) return value;
    const double below = std::ldexp(1.0, std::ilogb(value));
    return rounding_ == Rounding::Up && below != value ? 2 * below : below;
  }

  DataType from_;
  DataType to_;
  Overflow overflow_;
  Rounding rounding_;
};

/// As a Cast, the node no longer waits for its second input. The narrow types need attributes and newer
/// opsets.
std::string cast_like_as_cast(const NodeContext& node) {
  if (node.type(0) > DataType::BFloat16 || node.type(1) > DataType::BFloat16) return {};
  node.ignore({"saturate", "round_mode"});
  return fmt::format("cast_like (X, Like) => (Y) {{ Y = Cast<to = {}>(X) }}", static_cast<int>(node.type(1)));
}

class BitCast final : public Operator {
 public:
  explicit BitCast(const NodeContext& node) : to_(node.get_data_type("to")) {}

  void infer_types(InferContext& context) const override {
    const DataType from = context.type(0);
    require(from != DataType::String && to_ != DataType::String,
            "strings have no bits to reinterpret; use Cast");
    require(bit_width(from) == bit_width(to_),
            "the types must be equally wide, but {} has {} bits and {} has {}", from, bit_width(from), to_,
            bit_width(to_));
    context.set_type(0, to_);
  }
  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    // A boolean in memory must be 0 or 1.
    const DataType seen_as = to_ == DataType::Bool ? DataType::UInt8 : to_;
    convert_elements(seen_as, context.input(0).data(), to_, context.output(0).mutable_data(),
                     context.input(0).size());
  }

 private:
  DataType to_;
};

}  // namespace

void register_cast(OpRegistry& registry) {
  const Schema cast_like{.since = 15, .inputs = {2}};
  registry.add<Cast>("Cast", {.traits = kElementwise});
  registry.add<Cast>("CastLike", cast_like);
  registry.add_decomposition("CastLike", cast_like, cast_like_as_cast);
  registry.add<BitCast>("BitCast", {.since = 26});
}

}  // namespace tercel
