#include "eval/made_up_inputs.h"

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

Shape shape_to_make_up(const ValueSpec& input, const std::function<void(std::string_view)>& on_note,
                       InputAdvice advice) {
  if (input.element_type == DataType::Undefined) {
    fail(ErrorCode::Unsupported, "cannot make up input '{}', which is {}", input.name, input.type);
  }
  if (!input.shape) {
    fail(ErrorCode::InvalidArgument, "input '{}' declares no shape; give it with {}", input.name,
         advice == InputAdvice::Options ? fmt::format("--shape {0}=N,... or -i {0}=FILE", input.name)
                                        : "`inputs`");
  }
  Shape shape;
  std::vector<std::string> open;
  for (const Dimension& dim : *input.shape) {
    if (!dim.size) open.push_back(dim.name.empty() ? fmt::format("axis {}", shape.size()) : dim.name);
    shape.push_back(dim.size.value_or(1));
  }
  if (!open.empty()) {
    on_note(fmt::format("input '{}': {} taken as 1; choose with {}", input.name, join(open),
                        advice == InputAdvice::Options ? "--dim or --shape" : "`inputs`"));
  }
  return shape;
}

Tensor uniform_floats(const Shape& shape, std::minstd_rand& generator) {
  Tensor tensor = Tensor::zeros(shape);
  // Unlike the standard distributions, this gives the same numbers with every library.
  constexpr unsigned kSteps = 1U << 24U;
  for (float& value : tensor.mutable_values<float>())
    value = static_cast<float>(generator() % kSteps) / kSteps;
  return tensor;
}

/// Returns the error of a trial run, if there is one.
std::optional<std::string> refusal_of(const Session& session, const std::map<std::string, Value>& inputs) {
  try {
    session.run_named(inputs);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Cancelled || error.code() == ErrorCode::LimitExceeded) throw;
    return error.what();
  }
}

}  // namespace

std::map<std::string, Value> make_up_inputs(const Session& session,
                                            const std::function<void(std::string_view)>& on_note,
                                            InputAdvice advice) {
  std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): timings must be repeatable.
  std::map<std::string, Value> with_ones;
  std::map<std::string, Value> with_zeros;
  for (const ValueSpec& input : session.inputs()) {
    if (input.type.starts_with("optional")) continue;
    const DataType type = input.element_type;
    const Shape shape = shape_to_make_up(input, on_note, advice);
    const Tensor tensor =
        is_float(type) ? uniform_floats(shape, generator).cast(type) : Tensor::zeros(shape, type);
    with_zeros[input.name] = tensor;
    with_ones[input.name] = is_integer(type) || type == DataType::Bool ? Tensor::ones(shape, type) : tensor;
  }
  const std::optional<std::string> refusal = refusal_of(session, with_ones);
  if (!refusal) return with_ones;
  if (!refusal_of(session, with_zeros)) return with_zeros;
  fail(ErrorCode::InvalidArgument, "{}\nThe inputs were made up. Give real ones with {}.", *refusal,
       advice == InputAdvice::Options ? "-i, or their sizes with --dim or --shape" : "`inputs`");
}

}  // namespace tercel
