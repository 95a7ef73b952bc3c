#include "codegen/self_test.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/error.h"
#include "codegen/c_text.h"
#include "formats/model/normalization.h"
#include "graph/model_access.h"
#include "tensor/access.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"
#include "tercel/session.h"

namespace tercel {
namespace {

constexpr double kToleranceOfLargest = 1e-4;
constexpr double kLeastTolerance = 1e-6;

struct SelfTestCase {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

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

SelfTestCase make_self_test_case(const Model& model, const Firmware& firmware) {
  require_small_ports(firmware);
  // The plain operators owe nothing to the passes that made the C, nor to this machine's instruction set.
  const Session session(model, {.threads = 1, .optimize = false});
  const StoredNormalization stored = stored_normalization(ModelAccess::definition(model).graph);
  // Integers may be pixels, divisors or indices, so ever narrower ranges are tried.
  constexpr std::array<SeededIntegers, 4> kRanges{{{1, 100}, {0, 1}, {1, 1}, {0, 0}}};
  std::string refusal;
  for (const SeededIntegers integers : kRanges) {
    // NOLINTNEXTLINE(bugprone-random-generator-seed): the same model gives the same file.
    std::minstd_rand generator;
    SelfTestCase test;
    for (const CPort& port : firmware.inputs)
      test.inputs.push_back(seeded_input(port, stored, integers, generator));
    try {
      test.outputs = session.run(test.inputs);
      return test;
    } catch (const Error& error) {
      refusal = error.what();
    }
  }
  fail(ErrorCode::Unsupported,
       "the model refuses the self-test's made-up inputs, so leave out --self-test: {}", refusal);
}

float tolerance_for(const Tensor& expected) {
  double largest = 0;
  for (const double value : to_vector<double>(expected)) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return static_cast<float>(kLeastTolerance + kToleranceOfLargest * largest);
}

std::string output_comparison(const CParameter& output, const Tensor& expected) {
  if (expected.size() == 0) return fmt::format("  (void)expected_{};\n", output.name);
  if (!is_float(expected.type())) {
    return fmt::format("  if (memcmp({0}, expected_{0}, sizeof {0}) != 0) return 1;\n", output.name);
  }
  return fmt::format(R"(  for (size_t i = 0; i < {0}; ++i) {{
    const {1} got = {2}[i], expected = expected_{2}[i], tolerance = ({1}){3};
    const int is_close = got == expected || (got - expected <= tolerance && expected - got <= tolerance);
    if (isnan(expected) ? !isnan(got) : !is_close) return 1;
  }}
)",
                     output.size, output.type, output.name, c_float(tolerance_for(expected)));
}

}  // namespace

std::string self_test_function(const CInterface& names) { return names.name + "_self_test"; }

std::string c_self_test(const Model& model, const Firmware& firmware, const CInterface& names) {
  const SelfTestCase test = make_self_test_case(model, firmware);
  std::string arrays;
  std::string comparisons;
  std::vector<std::string> arguments;
  for (size_t i = 0; i < names.inputs.size(); ++i) {
    const CParameter& input = names.inputs[i];
    arrays += fmt::format("static const {} {}[] = {};\n\n", input.type, input.name, c_array(test.inputs[i]));
    arguments.push_back(input.name);
  }
  for (size_t i = 0; i < names.outputs.size(); ++i) {
    const auto& [name, type, size] = names.outputs[i];
    const Tensor& expected = test.outputs[i];
    arrays += fmt::format("static const {0} expected_{1}[] = {2};\nstatic {0} {1}[{3}];\n\n", type, name,
                          c_array(expected), expected.size() > 0 ? size : "1");
    comparisons += output_comparison(names.outputs[i], expected);
    arguments.push_back(name);
  }
  return fmt::format(R"(/* Checks {name}.c against the outputs that Tercel's runtime gave for the same inputs.
 *
 * A float may be off by {least}, plus {share} of the largest magnitude in its output. Integers must be equal.
 * In firmware that has its own main, define TERCEL_NO_MAIN and call {function}.
 */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "{name}.h"

{arrays}/* Returns 0 if the outputs are right, and otherwise 1. It prints nothing. */
#ifdef __cplusplus
extern "C"
#endif
int {function}(void);

int {function}(void) {{
{call}{comparisons}  return 0;
}}

#if !defined(TERCEL_NO_MAIN) && !defined(ARDUINO)
#include <stdio.h>

int main(void) {{
  const int failed = {function}();
  puts(failed ? "{name}: self-test FAILED" : "{name}: self-test passed");
  return failed;
}}
#endif
)",
                     fmt::arg("name", names.name), fmt::arg("least", kLeastTolerance),
                     fmt::arg("share", kToleranceOfLargest), fmt::arg("function", self_test_function(names)),
                     fmt::arg("arrays", arrays),
                     fmt::arg("call", c_list("  " + names.run + "(", arguments, ");\n", 6)),
                     fmt::arg("comparisons", comparisons));
}

}  // namespace tercel
