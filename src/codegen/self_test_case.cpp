#include "codegen/self_test_case.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "codegen/integer/fixed_steps.h"
#include "formats/model/normalization.h"
#include "graph/model_access.h"
#include "optimize/nodes.h"
#include "tercel/session.h"

namespace tercel {
namespace {

/// Both ends are included.
struct SeededIntegers {
  int64_t low;
  int64_t high;
};

/// The element of a normalising constant that broadcasts to element `i` of the input.
double broadcast_element(const Tensor& constant, const Shape& input, int64_t i, double if_absent) {
  if (constant.size() == 0) return if_absent;
  Shape index(constant.shape().size());
  for (size_t back = 1; back <= std::min(index.size(), input.size()); ++back) {
    const int64_t length = input[input.size() - back];
    index[index.size() - back] = i % length % constant.shape()[index.size() - back];
    i /= length;
  }
  return constant.get<double>(index);
}

/// Floats are in [0, 1) once normalised: raw readings in that range might all look alike to the model.
Tensor seeded_input(const CPort& port, const StoredNormalization& stored, SeededIntegers integers,
                    std::minstd_rand& generator) {
  constexpr unsigned kSteps = 1024;
  Tensor tensor = Tensor::zeros(port.shape, DataType::Float64);
  int64_t i = 0;
  for (double& value : tensor.mutable_values<double>()) {
    const auto step = static_cast<int64_t>(generator() % kSteps);
    if (is_float(port.type)) {
      value = broadcast_element(stored.mean, port.shape, i, 0) +
              broadcast_element(stored.deviation, port.shape, i, 1) * static_cast<double>(step) / kSteps;
    } else if (port.scale > 0) {
      const auto [low, high] = integer_range(port.type);
      const int64_t stored_value = low + step * (high - low + 1) / kSteps;
      value = static_cast<double>(stored_value);
    } else {
      const int64_t high = port.type == DataType::Bool ? 1 : integers.high;
      const int64_t low = port.type == DataType::Bool ? 0 : integers.low;
      value = static_cast<double>(low + step % (high - low + 1));
    }
    ++i;
  }
  return tensor.cast(port.type);
}

/// The file spells out each element.
void require_small_ports(const Firmware& firmware) {
  constexpr int64_t kMostElements = int64_t{1} << 24;
  int64_t elements = 0;
  for (const CPort& port : firmware.inputs) elements += element_count(port.shape);
  for (const CPort& port : firmware.outputs) elements += element_count(port.shape);
  if (elements <= kMostElements) return;
  fail(ErrorCode::Unsupported,
       "the inputs and outputs have {} elements, but a self-test may have {}, so leave out --self-test",
       elements, kMostElements);
}

using Agreements = std::unordered_map<std::string, Agreement>;

Agreements agreements_in(const Analysis& analysis) {
  Agreements agreements;
  for (const Node& node : analysis.graph.nodes) {
    Agreement worst = Agreement::Exact;
    for (const std::string& input : node.inputs) worst = std::max(worst, agreements[input]);
    const bool rounds = spec_of<FixedQuantizeSpec>(node) && worst != Agreement::Exact;
    const bool only_moves = traits_of(node).moves_data || is_op(node, "DequantizeLinear");
    for (const std::string& output : node.outputs) {
      if (output.empty()) continue;
      const bool computes_floats = is_float(analysis.facts.at(output).type) && !only_moves;
      agreements[output] =
          rounds ? Agreement::Rough : std::max(worst, computes_floats ? Agreement::Close : Agreement::Exact);
    }
  }
  return agreements;
}

uint32_t position_hash(uint32_t position, uint32_t step) {
  const uint32_t mixed = (position + step * 0x3C6EF372U + 1) * 0x9E3779B1U;
  return (mixed ^ mixed >> 15) * 0x85EBCA6BU;
}

/// `steps` has the value in each step.
LayerDigest digest_of(const std::vector<Tensor>& steps, Agreement agreement) {
  constexpr double kLargest = 1e30;
  LayerDigest digest{steps[0].type(), agreement == Agreement::Exact && element_size(steps[0].type()) == 1};
  if (!is_float(digest.type)) {
    const std::vector<double> first = to_vector<double>(steps[0]);
    digest.centre =
        std::round(std::accumulate(first.begin(), first.end(), 0.0) / static_cast<double>(first.size()));
  }
  double squares = 0;
  for (uint32_t step = 0; step < steps.size(); ++step) {
    uint32_t position = 0;
    for (const double value : to_vector<double>(steps[step])) {
      const uint32_t hash = position_hash(position++, step);
      if (digest.is_exact) digest.hash += static_cast<uint8_t>(static_cast<int>(value)) * (hash | 1);
      if (digest.is_exact || !(std::abs(value) < kLargest)) continue;
      const double term = value - digest.centre;
      squares += term * term;
      for (size_t i = 0; i < digest.sums.size(); ++i)
        digest.sums[i] += (hash >> (29 + i) & 1) != 0 ? term : -term;
    }
  }
  // A result that is not floats may follow a comparison, so that a rare element is off by one.
  const bool may_jump = !is_float(digest.type) && agreement != Agreement::Exact;
  digest.tolerance =
      std::sqrt(squares) * (agreement == Agreement::Rough ? 0.25 : 0.01) + (may_jump ? 2 : 1e-5);
  return digest;
}

/// Each of `names` in each step.
std::vector<std::vector<Tensor>> run_steps(const Session& session, const SelfTestCase& test,
                                           const Firmware& firmware, const std::vector<std::string>& names) {
  std::map<std::string, Value> inputs;
  for (size_t i = 0; i < test.inputs.size(); ++i) inputs.emplace(firmware.inputs[i].name, test.inputs[i]);
  std::vector<std::vector<Tensor>> results(names.size());
  // A stream would take inputs with the names of a language model's cache for state.
  std::optional<Stream> stream = firmware.state.empty() ? std::nullopt : std::optional(session.stream());
  for (int64_t step = 0; step < test.steps && !names.empty(); ++step) {
    const std::vector<Value> values =
        stream ? stream->run_named(inputs, names) : session.run_named(inputs, names);
    for (size_t i = 0; i < names.size(); ++i) results[i].push_back(values[i].tensor());
  }
  return results;
}

void add_expectations(SelfTestCase& test, const Model& model, const PortableGraph& graph,
                      const Firmware& firmware) {
  Agreements agreements = agreements_in(graph.analysis);
  const std::vector<std::string>& probes = *firmware.probes;
  const Session desk(desk_model(graph, probes), {.threads = 1});
  const std::vector<std::vector<Tensor>> probed = run_steps(desk, test, firmware, probes);
  for (size_t i = 0; i < probes.size(); ++i)
    test.digests.push_back(digest_of(probed[i], agreements[probes[i]]));

  // The plain operators owe nothing to the passes that made the C, but they round integers as ONNX does.
  const auto is_quantized = [](const LayerDigest& digest) {
    return is_integer(digest.type) && bit_width(digest.type) <= 16;
  };
  std::vector<std::string> names;
  for (const CPort& output : firmware.outputs) names.push_back(output.name);
  const std::vector<std::vector<Tensor>> outputs =
      std::ranges::any_of(test.digests, is_quantized)
          ? run_steps(desk, test, firmware, names)
          : run_steps(Session(model, {.threads = 1, .optimize = false}), test, firmware, names);
  for (size_t i = 0; i < names.size(); ++i)
    test.outputs.push_back(agreements[names[i]] == Agreement::Rough ? std::nullopt
                                                                    : std::optional(outputs[i].back()));
}

}  // namespace

SelfTestCase make_self_test_case(const Model& model, const PortableGraph& graph, const Firmware& firmware) {
  // Enough to fill the history of most layers.
  constexpr int64_t kStepsWithState = 32;
  require_small_ports(firmware);
  const StoredNormalization stored = stored_normalization(ModelAccess::definition(model).graph);
  // Integers may be pixels, divisors or indices, so ever narrower ranges are tried.
  constexpr std::array<SeededIntegers, 4> kRanges{{{1, 100}, {0, 1}, {1, 1}, {0, 0}}};
  std::string refusal;
  for (const SeededIntegers integers : kRanges) {
    // NOLINTNEXTLINE(bugprone-random-generator-seed): the same model gives the same file.
    std::minstd_rand generator;
    SelfTestCase test{firmware.state.empty() ? 1 : kStepsWithState};
    for (const CPort& port : firmware.inputs)
      test.inputs.push_back(seeded_input(port, stored, integers, generator));
    try {
      add_expectations(test, model, graph, firmware);
      return test;
    } catch (const Error& error) {
      refusal = error.what();
    }
  }
  fail(ErrorCode::Unsupported,
       "the model refuses the self-test's made-up inputs, so leave out --self-test: {}", refusal);
}

}  // namespace tercel
