#include "compare/counterpart.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "eval/quantized_ends.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

// The default tolerances.
constexpr double kBetweenFloats = 1e-3;
constexpr double kWithHalves = 1e-2;
constexpr double kBetweenQuantized = 0.05;
/// That is a cosine of 0.99.
constexpr double kFromFloatToQuantized = 0.14;

/// For each of `a`, its partner in `b`: the one of its name, or else the next that has no namesake.
std::vector<std::optional<size_t>> partners_of(std::span<const std::string> a,
                                               std::span<const std::string> b) {
  std::vector<std::optional<size_t>> partners;
  size_t next = 0;
  for (const std::string& name : a) {
    while (next < b.size() && std::ranges::count(a, b[next]) > 0) ++next;
    if (const auto namesake = std::ranges::find(b, name); namesake != b.end()) {
      partners.emplace_back(namesake - b.begin());
    } else {
      partners.push_back(next < b.size() ? std::optional(next++) : std::nullopt);
    }
  }
  return partners;
}

std::vector<std::string> names_in(std::span<const ValueSpec> specs) {
  std::vector<std::string> names;
  for (const ValueSpec& spec : specs) names.push_back(spec.name);
  return names;
}

/// In the order of axes and the shape that `input` declares.
Tensor in_shape_of(const ValueSpec& input, const Tensor& given) {
  if (!input.shape) return given;
  const auto suits = [&](const Shape& shape) {
    return std::ranges::equal(*input.shape, shape, [](const Dimension& axis, int64_t size) {
      return axis.size.value_or(size) == size;
    });
  };
  const Shape& shape = given.shape();
  if (suits(shape)) return given;
  // Channels go last or first.
  for (const bool goes_last : {true, false}) {
    if (shape.size() < 3) break;
    std::vector<int64_t> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::rotate(axes.begin() + 1, goes_last ? axes.begin() + 2 : axes.end() - 1, axes.end());
    Shape moved;
    AxisOrder order;
    for (const int64_t axis : axes) {
      moved.push_back(shape[axis]);
      if (shape[axis] != 1) order.push_back(axis - std::count(shape.begin(), shape.begin() + axis, 1));
    }
    if (suits(moved)) return laid_over(moved, given, order);
  }
  Shape fixed;
  for (const Dimension& axis : *input.shape) fixed.push_back(axis.size.value_or(1));
  return element_count(fixed) == given.size() ? given.reshape(fixed) : given;
}

ModelDef with_real_ends(ModelDef model) {
  for (const auto* ends : {&model.graph.inputs, &model.graph.outputs}) {
    for (const ValueDecl& end : std::vector(*ends)) {
      if (!is_float(end.type.element)) make_end_real(model, end.name);
    }
  }
  return model;
}

class ModelCounterpart final : public Counterpart {
 public:
  ModelCounterpart(const ComparedModel& first, const SampleRunner& runner, ModelDef second,
                   const SessionOptions& options)
      : model_(with_real_ends(std::move(second))), options_(options), runner_(model_.model, options) {
    const std::vector<std::string> inputs = names_in(runner.inputs());
    if (inputs.size() != runner_.inputs().size()) {
      fail(ErrorCode::InvalidArgument,
           "the first model takes {} and the second {}, so they cannot run on the same inputs",
           quoted_names(inputs), quoted_names(names_in(runner_.inputs())));
    }
    const auto partners = partners_of(inputs, names_in(runner_.inputs()));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const ValueSpec& partner = runner_.inputs()[*partners[i]];
      feeds_[inputs[i]] = {&partner, is_float(partner.element_type)
                                         ? quantization_of_end(first.model, first.analysis, inputs[i])
                                         : std::nullopt};
    }
    const std::vector<std::string> outputs = names_in(runner.outputs());
    const auto others = partners_of(outputs, names_in(runner_.outputs()));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (others[i])
        rules.outputs.emplace_back(outputs[i],
                                   output_names_.emplace_back(runner_.outputs()[*others[i]].name));
    }
    rules.expects_balancing = first.is_quantized != model_.is_quantized;
    rules.tolerance = rules.expects_balancing                 ? kFromFloatToQuantized
                      : first.is_quantized                    ? kBetweenQuantized
                      : first.has_halves || model_.has_halves ? kWithHalves
                                                              : kBetweenFloats;
  }

  std::vector<Tensor> outputs_in(const ComparedStep& step, std::span<const Tensor> /*expected*/) override {
    if (step.is_first_of_sample) runner_.restart();
    return runner_.step(own_inputs(step.inputs), output_names_);
  }

  TracedValues trace(std::span<const ComparedStep> steps, const TracedValues& /*expected*/) override {
    std::vector<NamedInputs> inputs;
    inputs.reserve(steps.size());
    std::vector<ComparedStep> own;
    for (const ComparedStep& step : steps)
      own.push_back({inputs.emplace_back(own_inputs(step.inputs)), step.number, step.is_first_of_sample});
    return trace_values(model_, own, options_);
  }

 private:
  struct Feed {
    const ValueSpec* input = nullptr;
    /// Of the first model's input.
    std::optional<EndQuantization> quantization;
  };

  NamedInputs own_inputs(const NamedInputs& given) const {
    NamedInputs inputs;
    for (const auto& [name, value] : given) {
      const auto feed = feeds_.find(name);
      if (feed == feeds_.end()) {
        inputs[name] = value;
        continue;
      }
      const auto& [input, quantization] = feed->second;
      Tensor tensor = value.tensor();
      if (quantization) {
        tensor = tensor.cast(DataType::Float32);
        for (float& x : tensor.mutable_values<float>())
          x = (x - static_cast<float>(quantization->zero_point)) * quantization->scale;
      }
      inputs[input->name] = in_shape_of(
          *input, tensor.type() == input->element_type ? tensor : tensor.cast(input->element_type));
    }
    return inputs;
  }

  ComparedModel model_;
  SessionOptions options_;
  SampleRunner runner_;
  std::map<std::string, Feed> feeds_;
  std::vector<std::string> output_names_;
};

class SavedCounterpart final : public Counterpart {
 public:
  SavedCounterpart(const ComparedModel& first, const SampleRunner& runner, std::vector<NamedTensor> arrays,
                   std::string origin)
      : origin_(std::move(origin)) {
    std::vector<std::string> spare;
    const std::vector<std::string> outputs = names_in(runner.outputs());
    for (NamedTensor& array : arrays) {
      if (!first.analysis.facts.contains(array.name) || std::ranges::count(outputs, array.name) > 0)
        spare.push_back(array.name);
      arrays_[array.name] = std::move(array.tensor);
    }
    // Among more arrays than outputs, a position would be a guess.
    if (spare.size() > outputs.size())
      std::erase_if(spare, [&](const std::string& name) { return std::ranges::count(outputs, name) == 0; });
    const auto partners = partners_of(outputs, spare);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (partners[i]) rules.outputs.emplace_back(outputs[i], spare[*partners[i]]);
    }
    if (rules.outputs.empty())
      fail(ErrorCode::InvalidArgument, "{}: no array has the name of an output; save one as {}", origin_,
           quoted_names(outputs));
    rules.has_places = false;
    rules.tolerance = first.is_quantized ? kBetweenQuantized
                      : first.has_halves ? kWithHalves
                                         : kBetweenFloats;
  }

  std::vector<Tensor> outputs_in(const ComparedStep& step, std::span<const Tensor> expected) override {
    std::vector<Tensor> outputs;
    for (size_t i = 0; i < expected.size(); ++i) {
      const std::string& name = rules.outputs[i].second;
      const std::optional<Tensor> part = part_of(arrays_.at(name), step.number, expected[i]);
      if (!part) {
        fail(ErrorCode::InvalidArgument,
             "{}: '{}' is {}, but the model gives {} in each of at least {}; give the inputs that it was "
             "saved for",
             origin_, name, list_text(arrays_.at(name).shape()), list_text(expected[i].shape()),
             counted(step.number + 1, "run"));
      }
      outputs.push_back(*part);
    }
    size_of_step_ = expected.front().size();
    return outputs;
  }

  void finish(int64_t steps) const override {
    const std::string& name = rules.outputs.front().second;
    if (arrays_.at(name).size() == steps * size_of_step_) return;
    fail(ErrorCode::InvalidArgument,
         "{}: '{}' has {}, but the model gave {} in {}; give the inputs that it was saved for", origin_, name,
         counted(arrays_.at(name).size(), "element"), steps * size_of_step_, counted(steps, "run"));
  }

  TracedValues trace(std::span<const ComparedStep> steps, const TracedValues& expected) override {
    TracedValues saved;
    for (size_t i = 0; i < expected.values.size(); ++i) {
      const InnerValue& value = expected.values[i];
      const auto output =
          std::ranges::find(rules.outputs, value.name, &std::pair<std::string, std::string>::first);
      auto array = arrays_.find(output == rules.outputs.end() ? value.name : output->second);
      if (array == arrays_.end() && !value.unrounded_name.empty()) array = arrays_.find(value.unrounded_name);
      if (array == arrays_.end() || !is_float(array->second.type())) continue;
      ValueTrace trace;
      for (size_t run = 0; run < steps.size(); ++run) {
        if (const auto part = part_of(array->second, steps[run].number, expected.traces[i][run]))
          trace.push_back(part->cast(DataType::Float32));
      }
      if (trace.size() < steps.size()) continue;
      saved.values.push_back({array->first});
      saved.traces.push_back(std::move(trace));
    }
    return saved;
  }

 private:
  /// It keeps its own axes if the steps lie along its first.
  static std::optional<Tensor> part_of(const Tensor& array, int64_t step, const Tensor& like) {
    const int64_t size = like.size();
    if (array.size() == size) return step == 0 || size == 0 ? std::optional(array) : std::nullopt;
    if (size == 0 || array.size() % size != 0 || array.size() / size <= step) return std::nullopt;
    const int64_t steps = array.size() / size;
    if (array.shape()[0] % steps != 0) return array.flatten().slice(0, step * size, (step + 1) * size);
    const int64_t rows = array.shape()[0] / steps;
    return array.slice(0, step * rows, (step + 1) * rows);
  }

  std::string origin_;
  std::map<std::string, Tensor> arrays_;
  int64_t size_of_step_ = 0;
};

}  // namespace

std::unique_ptr<Counterpart> model_counterpart(const ComparedModel& first, const SampleRunner& runner,
                                               ModelDef second, const SessionOptions& options) {
  return std::make_unique<ModelCounterpart>(first, runner, std::move(second), options);
}

std::unique_ptr<Counterpart> saved_counterpart(const ComparedModel& first, const SampleRunner& runner,
                                               std::vector<NamedTensor> arrays, std::string origin) {
  return std::make_unique<SavedCounterpart>(first, runner, std::move(arrays), std::move(origin));
}

TracedValues trace_values(const ComparedModel& model, std::span<const ComparedStep> steps,
                          const SessionOptions& options, int64_t most_elements) {
  std::vector<std::string> names;
  for (const InnerValue& value : model.values) names.push_back(value.name);
  SampleRunner runner(with_outputs(model.model, names), options);
  TracedValues traced{model.values, std::vector<ValueTrace>(names.size())};
  int64_t elements = 0;
  for (const ComparedStep& step : steps) {
    if (step.is_first_of_sample) runner.restart();
    auto trace = traced.traces.begin();
    for (const Tensor& value : runner.step(step.inputs, names)) {
      (trace++)->push_back(value.type() == DataType::Float32 ? value : value.cast(DataType::Float32));
      elements += value.size();
    }
    if (most_elements > 0 && elements >= most_elements) break;
  }
  return traced;
}

}  // namespace tercel
