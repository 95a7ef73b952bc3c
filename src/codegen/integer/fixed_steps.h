// The steps on quantised tensors that compiled C has. Each also runs here, with the same arithmetic, for
// `eval --firmware` and for a self-test's expected values. Bytes are unsigned, and all sizes are fixed.
#pragma once

#include <array>
#include <vector>

#include "codegen/integer/fixed_point.h"
#include "kernels/activation.h"
#include "ops/step_spec.h"

namespace tercel {

/// The operator of a `Spec` that has `infer(InferContext&)` and `run(RunContext&)`.
template <class Spec>
class FixedStep final : public Operator {
 public:
  explicit FixedStep(const NodeContext& node) : held_(node.node().step), spec_(*spec_of<Spec>(node.node())) {}

  void infer_shapes(InferContext& context) const override { spec_.infer(context); }
  void run(RunContext& context) const override { spec_.run(context); }
  Dim multiply_adds(const InferContext& /*context*/) const override {
    if constexpr (requires { spec_.multiply_adds(); }) return spec_.multiply_adds();
    return 0;
  }

 private:
  std::shared_ptr<const StepSpec> held_;
  const Spec& spec_;
};

template <class Spec>
struct FixedSpec {  // NOLINT(bugprone-crtp-constructor-accessibility): the specs are aggregates.
  /// As the user knows it: "Conv".
  std::string type;

  std::string name() const { return "Fixed" + type; }
  std::string_view familiar_type() const { return type; }
  static std::unique_ptr<Operator> make(const NodeContext& node) {
    return std::make_unique<FixedStep<Spec>>(node);
  }
  bool operator==(const FixedSpec&) const = default;
};

struct FixedAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
  /// A transposed convolution is a direct one whose inputs lie so far apart.
  int64_t spread = 1;

  int64_t reach() const { return (kernel - 1) * dilation + 1; }
  /// The input that an output's tap reads, or -1 for padding.
  int64_t source(int64_t at, int64_t tap) const {
    const int64_t position = at * stride + tap * dilation - pad;
    return position >= 0 && position % spread == 0 && position / spread < input ? position / spread : -1;
  }
  bool reads_padding() const { return spread > 1 || source(0, 0) < 0 || source(output - 1, kernel - 1) < 0; }
  bool operator==(const FixedAxis&) const = default;
};

/// A window over [images, rows, columns, channels]. A signal, and a matrix, are an image of one column.
struct FixedWindow {
  int64_t images = 1;
  FixedAxis down;
  FixedAxis across;
  int64_t channels = 0;

  int64_t taps() const { return down.kernel * across.kernel; }
  int64_t output_pixels() const { return images * down.output * across.output; }
  bool reads_padding() const { return down.reads_padding() || across.reads_padding(); }
  /// Where the input of an output pixel's tap starts, or -1 for padding.
  int64_t source(int64_t pixel, int64_t tap) const;
  bool operator==(const FixedWindow&) const = default;
};

struct FixedFilter {
  /// [tap, channel of its group]
  std::vector<int8_t> weights;
  int32_t zero_point = 0;
  int32_t bias = 0;
  Multiplier multiplier;
  /// For a result of floats.
  float scale = 1;
  float real_bias = 0;

  /// The least and the greatest sum, with the bias, that any input could give.
  std::array<int64_t, 2> sum_range(int32_t input_zero_point) const;
  bool operator==(const FixedFilter&) const = default;
};

/// A convolution or a matrix product. A result of floats may have a residual as input 1, and an activation.
struct FixedProductSpec : FixedSpec<FixedProductSpec> {
  FixedWindow window;
  int64_t groups = 1;
  int32_t input_zero_point = 0;
  std::vector<FixedFilter> filters;
  /// UInt8, Float32, or Int32 for the sums.
  DataType result = DataType::UInt8;
  ByteRange range;
  kernels::Activation activation;
  /// Of the result, without its last axis.
  Shape pixels;

  int64_t depth() const { return window.taps() * window.channels / groups; }
  bool is_depthwise() const {
    return groups == window.channels && groups == std::ssize(filters) && groups > 1;
  }
  int64_t multiply_adds() const { return window.output_pixels() * depth() * std::ssize(filters); }
  /// Gives the sums of one pixel.
  void add_up(const uint8_t* x, int64_t pixel, std::span<int32_t> sums) const;
  void infer(InferContext& context) const;
  void run(RunContext& context) const;
  bool operator==(const FixedProductSpec&) const = default;
};

/// multiplier * (the sum of the inputs less their zero point) / divisor, and perhaps over their count too.
struct FixedAverage {
  int32_t input_zero_point = 0;
  Multiplier multiplier;
  int32_t divisor = 1;
  bool by_count = false;
  ByteRange range;

  uint8_t of(int32_t sum, int32_t count) const;
  bool operator==(const FixedAverage&) const = default;
};

struct FixedPoolSpec : FixedSpec<FixedPoolSpec> {
  FixedWindow window;
  /// Without one, it takes the maximum.
  std::optional<FixedAverage> average;
  /// Of the result.
  Shape shape;

  void infer(InferContext& context) const;
  void run(RunContext& context) const;
  bool operator==(const FixedPoolSpec&) const = default;
};

/// Its two inputs broadcast.
struct FixedBinarySpec : FixedSpec<FixedBinarySpec> {
  /// As in kernels/binary.c.
  enum class Kind { Add, Subtract, Multiply, SquaredDifference, PRelu, Maximum, Minimum };
  struct Operand {
    int32_t zero_point = 0;
    Multiplier multiplier;

    bool operator==(const Operand&) const = default;
  };

  Kind kind = Kind::Add;
  Operand a;
  Operand b;
  Multiplier multiplier;
  ByteRange range;

  uint8_t of(uint8_t first, uint8_t second) const;
  static Traits traits() { return kElementwise; }
  static void infer(InferContext& context);
  void run(RunContext& context) const;
  bool operator==(const FixedBinarySpec&) const = default;
};

/// Its result counts in steps of 1/256.
struct FixedSoftmaxSpec : FixedSpec<FixedSoftmaxSpec> {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
  /// The exponential of each distance below the largest input, until they no longer count.
  std::vector<int32_t> exps;

  static void infer(InferContext& context);
  void run(RunContext& context) const;
  bool operator==(const FixedSoftmaxSpec&) const = default;
};

/// From floats to integers of 8 or 16 bits, with ties away from zero.
struct FixedQuantizeSpec : FixedSpec<FixedQuantizeSpec> {
  DataType result = DataType::UInt8;
  float scale = 1;
  int32_t zero_point = 0;

  void infer(InferContext& context) const;
  void run(RunContext& context) const;
  bool operator==(const FixedQuantizeSpec&) const = default;
};

/// The least and the greatest value of an integer type of up to 16 bits.
std::array<int32_t, 2> integer_range(DataType type);

}  // namespace tercel
