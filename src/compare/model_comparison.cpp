#include "compare/model_comparison.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "eval/output_meaning.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr int64_t kMostTracedSamples = 64;
constexpr int64_t kMostTracedElements = int64_t{1} << 25;

class OutputComparer {
 public:
  OutputComparer(const ComparedModel& model, const std::pair<std::string, std::string>& names)
      : result{names.first, names.second}, meaning_(meaning_of(model.analysis, names.first)) {}

  void add(const Tensor& a, const Tensor& given) {
    if (a.size() != given.size() || (a.type() == DataType::String) != (given.type() == DataType::String)) {
      fail(ErrorCode::InvalidArgument, "output '{}' is {}{}, but its counterpart '{}' is {}{}", result.name,
           a.type(), list_text(a.shape()), result.other_name, given.type(), list_text(given.shape()));
    }
    if (a.type() == DataType::String)
      return add_classes(a.values<std::string>(), given.values<std::string>());
    const auto alignment =
        best_alignment({a.cast(DataType::Float32)}, {given.cast(DataType::Float32)}, false);
    const std::vector<double> x = to_vector<double>(a);
    const std::vector<double> y = to_vector<double>(laid_over(a.shape(), given, alignment->order));
    if (a.type() == DataType::Bool || (is_integer(a.type()) && bit_width(a.type()) > 16))
      return add_classes<double>(x, y);
    result.difference.add<double>(x, y);
    const size_t width = a.rank() == 0 ? 1 : a.shape().back();
    const bool is_probability = meaning_.kind == OutputMeaning::Kind::Probability;
    if (!is_probability && (width < 2 || a.rank() > 2)) return;
    for (size_t start = 0; start < x.size(); start += width, ++result.rows) {
      result.changed_rows += best_class(std::span(x).subspan(start, width), kEvenOdds) !=
                             best_class(std::span(y).subspan(start, width), kEvenOdds);
    }
  }

  OutputComparison result;

 private:
  template <class T>
  void add_classes(std::span<const T> a, std::span<const T> b) {
    for (size_t i = 0; i < a.size(); ++i, ++result.rows) {
      result.difference.add(1, a[i] == b[i] ? 1 : 0);
      result.changed_rows += a[i] != b[i];
    }
  }

  OutputMeaning meaning_;
};

std::array<ValueComparison::Spread, 2> spreads_of(const ValueTrace& a, const ValueTrace& b) {
  std::array<ValueComparison::Spread, 2> spreads{{{HUGE_VALF, -HUGE_VALF}, {HUGE_VALF, -HUGE_VALF}}};
  const auto for_each = [&](const auto& visit) {
    for (const ValueTrace* trace : {&a, &b}) {
      for (const Tensor& tensor : *trace) {
        for (const float x : tensor.values<float>()) {
          if (std::isfinite(x)) visit(spreads[trace == &a ? 0 : 1], x);
        }
      }
    }
  };
  for_each([](ValueComparison::Spread& spread, float x) {
    spread.low = std::min(spread.low, x);
    spread.high = std::max(spread.high, x);
  });
  for (ValueComparison::Spread& spread : spreads) {
    if (spread.low > spread.high) spread = {};
  }
  const double low = std::min(spreads[0].low, spreads[1].low);
  const double width = std::max(spreads[0].high, spreads[1].high) - low;
  const double per_unit = width > 0 ? (static_cast<double>(spreads[0].bins.size()) - 0.001) / width : 0;
  for_each([&](ValueComparison::Spread& spread, float x) {
    ++spread.bins[static_cast<size_t>((x - low) * per_unit)];
  });
  return spreads;
}

/// One more run of the first model, in which each layer reads the second one's values.
void measure_added_errors(std::vector<ValueComparison>& values, const std::vector<ValuePair>& pairs,
                          const ComparedModel& first, std::span<const ComparedStep> steps,
                          const SessionOptions& options) {
  std::vector<std::string> names;
  for (const ValueComparison& value : values) names.push_back(value.name);
  auto [cut, stand_ins] = first.cut_at(names);
  SampleRunner runner(std::move(cut), options);
  std::vector<Difference> differences(values.size());
  for (size_t run = 0; run < steps.size(); ++run) {
    NamedInputs inputs = steps[run].inputs;
    for (size_t i = 0; i < names.size(); ++i)
      inputs[stand_ins[i]] = pairs[i].other[run].cast(first.analysis.facts.at(names[i]).type);
    if (steps[run].is_first_of_sample) runner.restart();
    const std::vector<Tensor> results = runner.step(inputs, names);
    for (size_t i = 0; i < names.size(); ++i) {
      const std::span<const float> other = pairs[i].other[run].values<float>();
      std::vector<float> own = to_vector<float>(results[i]);
      own.resize(other.size());
      differences[i].add<float>(own, other);
    }
  }
  for (size_t i = 0; i < values.size(); ++i) values[i].added_error = differences[i].relative();
}

void compare_values(ModelComparison& result, const ComparedModel& first, Counterpart& second,
                    std::span<const ComparedStep> steps, const SessionOptions& options) {
  const TracedValues a = trace_values(first, steps, options, kMostTracedElements);
  if (a.values.empty()) return;
  steps = steps.first(a.traces.front().size());
  const TracedValues b = second.trace(steps, a);
  const std::vector<ValuePair> pairs = match_values(first, a, b, second.rules);
  std::unordered_set<std::string> known;
  for (const ValuePair& pair : pairs) known.insert(a.values[pair.a].name);
  for (const ValuePair& pair : pairs) {
    const ValueTrace& trace = a.traces[pair.a];
    const Node& layer = *first.stretch_before(a.values[pair.a].name, known).layer;
    ValueComparison& value = result.values.emplace_back(
        ValueComparison{a.values[pair.a].name, b.values[pair.b].name, node_label(layer), layer.op_type,
                        trace.front().shape(), pair.is_by_name, pair.is_rescaled});
    for (size_t run = 0; run < trace.size(); ++run)
      value.difference.add(trace[run].values<float>(), pair.other[run].values<float>());
    value.spreads = spreads_of(trace, pair.other);
  }
  result.traced_runs = std::ssize(steps);
  result.unmatched_values = std::ranges::count_if(
      a.values, [&](const InnerValue& value) { return !value.is_rearranged && !known.contains(value.name); });
  measure_added_errors(result.values, pairs, first, steps, options);
}

}  // namespace

bool ModelComparison::agrees() const {
  return std::ranges::all_of(
      outputs, [&](const OutputComparison& output) { return output.difference.relative() <= tolerance; });
}

std::optional<size_t> ModelComparison::first_to_part() const {
  const auto found = std::ranges::find_if(
      values, [&](const ValueComparison& value) { return value.difference.relative() > tolerance; });
  return found == values.end() ? std::nullopt : std::optional<size_t>(found - values.begin());
}

std::optional<size_t> ModelComparison::worst_layer() const {
  const auto found = std::ranges::max_element(values, {}, &ValueComparison::added_error);
  return found == values.end() || found->added_error == 0 ? std::nullopt
                                                          : std::optional<size_t>(found - values.begin());
}

ModelComparison compare_models(const ComparedModel& first, SampleRunner& runner, Counterpart& second,
                               SampleSupply supply, std::optional<double> tolerance,
                               const SessionOptions& options) {
  ModelComparison result{.tolerance = tolerance.value_or(second.rules.tolerance)};
  std::vector<OutputComparer> outputs;
  std::vector<std::string> names;
  for (const auto& pair : second.rules.outputs) {
    outputs.emplace_back(first, pair);
    names.push_back(pair.first);
  }
  SampleReservoir kept(kMostTracedSamples);
  std::vector<int64_t> first_steps(kMostTracedSamples);
  int64_t steps = 0;
  supply([&](const Sample& sample) {
    if (const std::optional<size_t> place = kept.offer(sample)) first_steps[*place] = steps;
    ++result.samples;
    runner.restart();
    for (const NamedInputs& inputs : sample.steps) {
      const std::vector<Tensor> a = runner.step(inputs, names);
      const std::vector<Tensor> b = second.outputs_in({inputs, steps++, &inputs == sample.steps.data()}, a);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].add(a[i], b[i]);
    }
  });
  second.finish(steps);
  for (const OutputComparer& output : outputs) result.outputs.push_back(output.result);

  std::vector<ComparedStep> traced;
  for (size_t i = 0; i < kept.samples().size(); ++i) {
    int64_t number = first_steps[i];
    for (const NamedInputs& inputs : kept.samples()[i].steps)
      traced.push_back({inputs, number++, &inputs == kept.samples()[i].steps.data()});
  }
  compare_values(result, first, second, traced, options);
  return result;
}

}  // namespace tercel
