#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/onnx_text/printer.h"
#include "graph/model_access.h"
#include "runtime/summary.h"
#include "targets.h"
#include "tensor/data_type.h"
#include "tercel/session.h"

namespace tercel {
namespace {

constexpr std::int64_t kFuzzBudget = 1 << 20;
constexpr std::chrono::milliseconds kFuzzTimeLimit(200);
constexpr double kLargestFuzzInput = 10'000;

/// Small numbers, so that many of them are valid as indices and sizes.
Tensor counting_tensor(const ValueSpec& input) {
  Shape shape;
  double count = 1;
  for (const Dimension& dim : input.shape.value_or(std::vector<Dimension>(2))) {
    shape.push_back(dim.size.value_or(2));
    count *= std::abs(static_cast<double>(shape.back()));
  }
  if (count > kLargestFuzzInput) fail(ErrorCode::LimitExceeded, "the input is too large to fuzz with");
  if (!is_number(input.element_type)) return Tensor::zeros(shape, input.element_type);
  Tensor tensor = Tensor::zeros(shape);
  int next = 0;
  for (float& value : tensor.mutable_values<float>()) value = static_cast<float>(++next % 3);
  return tensor.cast(input.element_type);
}

/// The type and the shape of each tensor that a run gives. Nothing if it is refused.
std::string result_layouts(const Model& model, bool optimize) {
  std::string layouts;
  allow_refusal([&] {
    const Session session(
        model,
        {.threads = 1, .optimize = optimize, .memory_budget = kFuzzBudget, .time_limit = kFuzzTimeLimit});
    std::map<std::string, Value> inputs;
    for (const ValueSpec& input : session.inputs()) {
      if (input.element_type != DataType::Undefined) inputs[input.name] = counting_tensor(input);
    }
    for (const Value& result : session.run_named(inputs)) {
      if (result.kind() != Value::Kind::Tensor) continue;
      layouts += fmt::format("{}{} ", result.tensor().type(), list_text(result.tensor().shape()));
    }
  });
  return layouts;
}

}  // namespace

void exercise_model(const Model& model) {
  allow_refusal([&] { model.to_bytes(); });
  allow_refusal([&] { print_model(ModelAccess::definition(model)); });
  allow_refusal([&] { summarize(ModelAccess::definition(model)); });
  const std::string plain = result_layouts(model, false);
  const std::string optimised = result_layouts(model, true);
  if (!plain.empty() && !optimised.empty() && plain != optimised) {
    report_finding(fmt::format("the plain path gives {}but the optimised one {}", plain, optimised));
  }
}

void fuzz_onnx(std::string_view input) { exercise_model(Model::from_bytes(bytes_of(input))); }

}  // namespace tercel
