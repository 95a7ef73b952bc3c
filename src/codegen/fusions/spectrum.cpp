#include "codegen/fusions/spectrum.h"

#include "ops/signal/fft.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// It runs here for the self-test, and for scoring as the firmware would.
class Spectrum final : public StepOperator {
 public:
  explicit Spectrum(SpectrumSpec spec) : spec_(std::move(spec)) {}

  void infer_types(InferContext& context) const override { context.set_type(0, DataType::Float32); }
  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, {spec_.frames, spec_.width()});
  }

  Task prepare(const InferContext& /*context*/) const override {
    return {kPlainKernel, [this](RunContext& run) { transform(run); }};
  }

 private:
  void transform(RunContext& run) const {
    const std::span<const double> x = run.read<double>(0);
    float* const y = run.output_floats(0);
    const auto load = [&](int64_t frame, std::span<Complex> values) { load_frame(x, frame, values); };
    const auto store = [&](int64_t frame, std::span<Complex> bins) {
      store_row(bins.first(spec_.bins), y + frame * spec_.width());
    };
    Fft(run, spec_.length).transform_each(run, spec_.frames, load, store);
  }

  void load_frame(std::span<const double> x, int64_t frame, std::span<Complex> values) const {
    for (const SampleRun& run : spec_.runs) {
      if (frame < run.frame || frame >= run.frame + run.frames) continue;
      for (int64_t i = 0; i < run.count; ++i) {
        const int64_t place = run.value + i;
        const double value =
            x[run.sample + (frame - run.frame) * run.hop + i * run.step] * spec_.window[place];
        const bool is_imaginary = spec_.reads_complex && place % 2 == 1;
        values[spec_.reads_complex ? place / 2 : place] += is_imaginary ? Complex(0, value) : Complex(value);
      }
    }
  }

  void store_row(std::span<Complex> bins, float* y) const {
    for (Complex& bin : bins) {
      if (spec_.result == SpectrumSpec::Result::Power) bin = std::norm(bin);
      if (spec_.result == SpectrumSpec::Result::Magnitude) bin = std::abs(bin);
      if (spec_.bands.empty()) *y++ = static_cast<float>(bin.real());
      if (spec_.result == SpectrumSpec::Result::Complex) *y++ = static_cast<float>(bin.imag());
    }
    for (auto weight = spec_.bands.begin(); weight != spec_.bands.end();) {
      double sum = 0;
      for (const Complex& bin : bins) sum += bin.real() * *weight++;
      *y++ = static_cast<float>(sum);
    }
  }

  SpectrumSpec spec_;
};

}  // namespace

std::unique_ptr<Operator> SpectrumSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<Spectrum>(*this);
}

std::string add_reshaped(const std::string& name, const Shape& shape, Rewriter& rewriter) {
  const Tensor sizes = vector_tensor(std::vector<int64_t>(shape.begin(), shape.end()));
  return rewriter.add_value("Reshape", {name, rewriter.add_constant(sizes)});
}

}  // namespace tercel
