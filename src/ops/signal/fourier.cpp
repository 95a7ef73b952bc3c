// DFT and STFT.

#include <cfloat>

#include "ops/common/int_list.h"
#include "ops/registry.h"
#include "ops/signal/fft.h"

namespace tercel {
namespace {

void require_real_or_complex(const Dim& parts) {
  require(!conflict(parts, 1) || !conflict(parts, 2),
          "the last axis has size {}, but must be 1 for real or 2 for complex numbers", parts);
}

int64_t signal_axis(int64_t given, int64_t rank) {
  const int64_t axis = resolve_axis(given, rank);
  require(axis < rank - 1, "'axis' is {}, but the last axis holds the real and imaginary parts", given);
  return axis;
}

Dim spectrum_size(const Dim& length, bool onesided) {
  require(!length.known() || length.value() > 0, "the transform's length is {}, but must be at least 1",
          length);
  return onesided ? floor_div(length, Dim(2)) + 1 : length;
}

class Dft final : public Operator {
 public:
  explicit Dft(const NodeContext& node)
      : inverse_(node.get_flag("inverse")),
        onesided_(node.get_flag("onesided")),
        axis_(node.opset() < 20 ? node.get_int("axis", 1) : -2) {
    require(node.opset() >= 20 || !node.has_input(kAxis),
            "'axis' can be an input from opset 20, but the model imports opset {}", node.opset());
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_integer(kLength);
    context.require_integer(kAxis);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    const int64_t rank = std::ssize(shape);
    require(rank >= 2, "the input has rank {}, but needs at least 2", rank);
    require_real_or_complex(shape.back());
    context.require_scalar(kLength, "'dft_length'");
    context.require_scalar(kAxis, "'axis'");
    const Dim given_axis = context.has_input(kAxis) ? scalar_element(context, kAxis) : axis_;
    if (given_axis.known()) {
      const int64_t axis = signal_axis(given_axis.value(), rank);
      const Dim whole = makes_real() ? (shape[axis] - 1) * 2 : shape[axis];
      shape[axis] = spectrum_size(context.has_input(kLength) ? scalar_element(context, kLength) : whole,
                                  onesided_ && !inverse_);
    } else if (onesided_ || context.has_input(kLength)) {
      shape = unknown_shape(context, rank, context.dim_from({kLength, kAxis}));
    }
    shape.back() = makes_real() ? 1 : 2;
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const Shape& shape = context.input(0).shape();
    const int64_t axis = signal_axis(context.read_scalar<int64_t>(kAxis, axis_), std::ssize(shape));
    const AxisSplit in = split_at_axis(IntSpan(shape).first(shape.size() - 1), axis);
    const int64_t outputs = context.output(0).shape()[axis];
    const int64_t length = context.read_scalar<int64_t>(kLength, makes_real() ? outputs : in.length);
    const int64_t inputs = std::min(in.length, makes_real() ? length / 2 + 1 : length);
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    // The inverse is the forward transform between two conjugations.
    const auto load = [&](int64_t line, std::span<Complex> values) {
      const int64_t first = line / in.inner * in.length * in.inner + line % in.inner;
      for (int64_t k = 0; k < inputs; ++k) {
        const Complex value = complex_at(x, first + k * in.inner, shape.back());
        if (makes_real() && k > 0) values[length - k] = value;
        values[k] = inverse_ ? std::conj(value) : value;
      }
    };
    const auto store = [&](int64_t line, std::span<Complex> values) {
      const int64_t first = line / in.inner * outputs * in.inner + line % in.inner;
      for (int64_t k = 0; k < outputs; ++k) {
        const Complex value = inverse_ ? std::conj(values[k]) / static_cast<double>(length) : values[k];
        double* to = y + (first + k * in.inner) * (makes_real() ? 1 : 2);
        to[0] = value.real();
        if (!makes_real()) to[1] = value.imag();
      }
    };
    Fft(context, length).transform_each(context, in.outer * in.inner, load, store);
  }

 private:
  static constexpr size_t kLength = 1;
  static constexpr size_t kAxis = 2;

  /// The input is half of a spectrum, whose other half mirrors it.
  bool makes_real() const { return inverse_ && onesided_; }

  bool inverse_;
  bool onesided_;
  int64_t axis_;
};

class Stft final : public Operator {
 public:
  explicit Stft(const NodeContext& node) : onesided_(node.get_flag("onesided", true)) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_float(kWindow);
    context.require_integer(kStep);
    context.require_integer(kLength);
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& x = context.shape(0);
    // PyTorch exports a real signal without its last axis.
    if (x.size() != 2) {
      context.require_rank(0, 3);
      require_real_or_complex(x[2]);
    }
    context.require_scalar(kStep, "'frame_step'");
    const Dim step = scalar_element(context, kStep);
    require(!step.known() || step.value() > 0, "'frame_step' is {}, but must be at least 1", step);
    const Dim length = frame_length(context);
    const Dim bins = spectrum_size(length, onesided_);
    const Dim room = x[1] - length;
    require(!room.known() || room.value() >= 0, "a frame has {} samples, but the signal only {}", length,
            x[1]);
    const Dim frames = step.known() ? floor_div(room, step) + 1 : dim_caused_by(Dims{room, step});
    context.set_shape(0, {x[0], frames, bins, 2});
  }

  void run(RunContext& context) const override {
    const AxisSplit in = split_at_axis(context.input(0).shape(), 1);
    const int64_t frames = context.output(0).shape()[1];
    const int64_t bins = context.output(0).shape()[2];
    const auto step = context.read_scalar<int64_t>(kStep);
    const double* window = context.has_input(kWindow) ? context.read<double>(kWindow).data() : nullptr;
    const auto length =
        context.read_scalar<int64_t>(kLength, window ? context.input(kWindow).size() : in.length);
    // The window alone settles the output's shape, so the shape rule may not have seen the length.
    if (window && length != context.input(kWindow).size()) {
      reject("'frame_length' is {}, but the window has {} values", length, context.input(kWindow).size());
    }
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    const auto load = [&](int64_t frame, std::span<Complex> values) {
      const int64_t first = frame / frames * in.length + frame % frames * step;
      for (int64_t k = 0; k < length; ++k)
        values[k] = complex_at(x, first + k, in.inner) * (window ? window[k] : 1);
    };
    const double least = context.input(0).type() == DataType::Float64 ? DBL_MIN : FLT_MIN;
    const auto store = [&](int64_t frame, std::span<Complex> values) {
      std::copy_n(reinterpret_cast<const double*>(values.data()), 2 * bins, y + frame * 2 * bins);
      // The mean of a real signal has an imaginary part of 0, which PyTorch's exported atan2 takes for
      // negative. The least float keeps the phase at the +pi with which such a model was trained.
      if (in.inner == 1 && values[0].real() < 0) y[frame * 2 * bins + 1] = least;
    };
    Fft(context, length).transform_each(context, in.outer * frames, load, store);
  }

 private:
  static constexpr size_t kStep = 1;
  static constexpr size_t kWindow = 2;
  static constexpr size_t kLength = 3;

  static Dim frame_length(const InferContext& context) {
    context.require_scalar(kLength, "'frame_length'");
    if (!context.has_input(kWindow)) {
      return context.has_input(kLength) ? scalar_element(context, kLength) : context.shape(0)[1];
    }
    context.require_rank(kWindow, 1);
    if (!context.has_input(kLength)) return context.shape(kWindow)[0];
    const Dim length = scalar_element(context, kLength);
    context.require_shape(kWindow, {length}, "the window");
    return length.known() ? length : context.shape(kWindow)[0];
  }

  bool onesided_;
};

}  // namespace

void register_fourier(OpRegistry& registry) {
  registry.add<Dft>("DFT", {.since = 17, .inputs = {1, 3}});
  registry.add<Stft>("STFT", {.since = 17, .inputs = {2, 4}});
}

}  // namespace tercel
