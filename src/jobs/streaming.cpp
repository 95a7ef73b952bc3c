#include "jobs/streaming.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "eval/batch_axis.h"
#include "formats/onnx/writer.h"
#include "graph/metadata.h"
#include "graph/model_access.h"

namespace tercel {
namespace {

std::optional<int64_t> axis_number(const std::string& text) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A number means that axis of the first input, and of each other input that is as long there.
std::vector<StreamedInput> inputs_to_stream(const std::vector<ValueSpec>& specs, const std::string& axis) {
  const std::optional<int64_t> number = axis_number(axis);
  std::vector<StreamedInput> inputs;
  std::vector<std::string> names;
  const Dimension* first = nullptr;
  for (const ValueSpec& spec : specs) {
    if (!spec.shape)
      fail(ErrorCode::InvalidArgument, "input '{0}' declares no shape; give it with --shape {0}=N,...",
           spec.name);
    const int64_t rank = std::ssize(*spec.shape);
    for (int64_t i = 0; i < rank; ++i) {
      const Dimension& size = (*spec.shape)[i];
      if (!size.name.empty()) names.push_back(size.name);
      if (number ? *number != i && *number != i - rank : size.name != axis) continue;
      if (!first) first = &size;
      if (size.size == first->size) inputs.push_back({spec.name, i, !size.size});
    }
  }
  if (!inputs.empty()) return inputs;
  if (number) fail(ErrorCode::InvalidArgument, "no input has an axis {}", *number);
  fail(ErrorCode::InvalidArgument,
       "no input has an open dimension '{}'; give the axis by its number, as in 1=N{}", axis,
       suggestion(axis, names));
}

/// `open_length` is for a time axis that is open.
Model with_fixed_sizes(Model model, const std::vector<StreamedInput>& inputs, int64_t open_length,
                       const Remarks* remarks) {
  ModelDef definition = ModelAccess::definition(model);
  // Streaming gives the outputs other shapes, so what they declare must not bind.
  for (ValueDecl& output : definition.graph.outputs) output.type.shape.reset();
  definition.graph.value_infos.clear();
  model = ModelAccess::wrap(std::move(definition));
  for (const ValueSpec& spec : model.inputs()) {
    const auto streamed = std::ranges::find(inputs, spec.name, &StreamedInput::name);
    const int64_t time = streamed == inputs.end() ? -1 : streamed->axis;
    Shape shape;
    for (const Dimension& size : *spec.shape) {
      const int64_t axis = std::ssize(shape);
      shape.push_back(size.size.value_or(axis == time ? open_length : 1));
      if (size.size || axis == time) continue;
      if (!is_called_batch(size) && axis != (time == 0 ? 1 : 0)) {
        fail(ErrorCode::InvalidArgument,
             "a stream needs fixed sizes, and axis {} of input '{}' is open; pin it with --dim or --shape",
             axis, spec.name);
      }
      if (remarks)
        remarks->note(
            fmt::format("input '{}': its batch is taken as 1; choose with --dim or --shape", spec.name));
    }
    model.pin_shape(spec.name, shape);
  }
  return model;
}

StreamedModel stream_at_length(const Model& model, const StreamRequest& request, int64_t steps,
                               const Remarks* remarks) {
  const std::vector<StreamedInput> inputs = inputs_to_stream(model.inputs(), request.axis);
  const Model fixed = with_fixed_sizes(model, inputs, steps * request.samples, remarks);
  StreamedModel result = stream_model(ModelAccess::definition(fixed), inputs, request.samples);
  Metadata& entries = result.model.annotations.metadata;
  for (const StreamedInput& input : inputs)
    entries.emplace_back(std::string(kStreamAxisKey) + input.name, std::to_string(input.axis));
  for (const StreamedOutput& output : result.outputs)
    entries.emplace_back(std::string(kDelayKey) + output.name, std::to_string(output.delay));
  return result;
}

}  // namespace

Streamed streamed(const Model& model, const StreamRequest& request, const Remarks& remarks) {
  // It has many divisors, so that a wrong size of step gets as far as the error that names the right one.
  constexpr int64_t kStepsInOpenLength = 5040;
  const ModelDef& definition = ModelAccess::definition(model);
  require_supported(analyze(definition), definition.source);
  return read_in_place(definition.source.files, [&]() -> Streamed {
    try {
      StreamedModel result = stream_at_length(model, request, kStepsInOpenLength, &remarks);
      if (inputs_to_stream(model.inputs(), request.axis).front().is_open &&
          encode_model(result.model) !=
              encode_model(stream_at_length(model, request, 2 * kStepsInOpenLength, nullptr).model)) {
        fail(ErrorCode::Unsupported,
             "it computes with the length of its input, which is open; pin that with --dim or --shape");
      }
      return {ModelAccess::wrap(std::move(result.model)), std::move(result.outputs)};
    } catch (const Error& error) {
      if (!definition.source.name.empty() &&
          std::string_view(error.what()).starts_with(definition.source.name))
        throw;
      rethrow_in_source(definition.source, error);
    }
  });
}

std::string delay_text(const StreamedOutput& output, std::int64_t samples) {
  if (output.frames == 0) {
    return fmt::format("output '{}' gives one answer a step, with a delay of {} ({})", output.name,
                       counted(output.delay, "sample"), counted(output.delay / samples, "step"));
  }
  return fmt::format("output '{}' gives {} a step, with a delay of {} ({})", output.name,
                     counted(output.frames, "frame"), counted(output.delay, "frame"),
                     counted(output.delay * (samples / output.frames), "sample"));
}

}  // namespace tercel
