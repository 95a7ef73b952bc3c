#include "codegen/self_test.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "codegen/c_text.h"
#include "codegen/kernel_text.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr double kToleranceOfLargest = 1e-4;
constexpr double kLeastTolerance = 1e-6;

/// self_test_case.cpp computes the same digests.
constexpr std::string_view kDigestCode = R"(
static struct {
  uint32_t hash;
  float sums[3];
} found[sizeof digests / sizeof *digests];
static uint32_t step;

static float element_of(int32_t type, const void* values, int32_t i) {
  switch (type) {
    case OF_FLOATS: return ((const float*)values)[i];
    case OF_INTS: return (float)((const int32_t*)values)[i];
    case OF_SHORTS: return ((const int16_t*)values)[i];
    case OF_SIGNED_BYTES: return ((const int8_t*)values)[i];
    default: return ((const uint8_t*)values)[i];
  }
}

static void add_to_digest(int layer, const void* values, int32_t first, int32_t count) {
  digest wanted;
  tercel_flash_copy(&wanted, &digests[layer], sizeof wanted);
  for (int32_t i = 0; i < count; ++i) {
    const uint32_t mixed = ((uint32_t)(first + i) + step * 0x3C6EF372u + 1) * 0x9E3779B1u;
    const uint32_t hash = (mixed ^ mixed >> 15) * 0x85EBCA6Bu;
    if (wanted.type == EXACT) {
      found[layer].hash += ((const uint8_t*)values)[i] * (hash | 1);
      continue;
    }
    const float value = element_of(wanted.type, values, i), term = value - wanted.centre;
    for (int k = 0; k < 3 && value < 1e30f && value > -1e30f; ++k)
      found[layer].sums[k] += (hash >> (29 + k) & 1) ? term : -term;
  }
}

static int has_wrong_layer(void) {
  for (size_t layer = 0; layer < sizeof digests / sizeof *digests; ++layer) {
    digest wanted;
    tercel_flash_copy(&wanted, &digests[layer], sizeof wanted);
    if (found[layer].hash != wanted.hash) return 1;
    for (int k = 0; k < 3; ++k) {
      const float off = found[layer].sums[k] - wanted.sums[k];
      if (!(off <= wanted.tolerance && -off <= wanted.tolerance)) return 1;
    }
  }
  return 0;
}
)";

std::string_view digest_kind(const LayerDigest& digest) {
  if (digest.is_exact) return "EXACT";
  switch (digest.type) {
    case DataType::Float32: return "OF_FLOATS";
    case DataType::Int32: return "OF_INTS";
    case DataType::Int16: return "OF_SHORTS";
    case DataType::Int8: return "OF_SIGNED_BYTES";
    default: return "OF_BYTES";
  }
}

std::string digest_table(std::vector<LayerDigest> digests) {
  // C has no empty array.
  if (digests.empty()) digests.emplace_back();
  std::string text =
      R"(/* A few numbers that change if a layer's result does: a hash of exact bytes, or else three sums. */
enum { EXACT, OF_FLOATS, OF_INTS, OF_SHORTS, OF_SIGNED_BYTES, OF_BYTES };
typedef struct {
  int32_t type;
  uint32_t hash;
  float sums[3], centre, tolerance;
} digest;

static const digest digests[] TERCEL_FLASH = {
)";
  const auto number = [](double value) { return c_float(static_cast<float>(value)); };
  for (const LayerDigest& each : digests) {
    text += fmt::format("    {{{}, {}u, {{{}, {}, {}}}, {}, {}}},\n", digest_kind(each), each.hash,
                        number(each.sums[0]), number(each.sums[1]), number(each.sums[2]), number(each.centre),
                        number(each.tolerance));
  }
  return text + "};\n" + std::string(kDigestCode);
}

float tolerance_for(const Tensor& expected) {
  double largest = 0;
  for (const double value : to_vector<double>(expected)) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return static_cast<float>(kLeastTolerance + kToleranceOfLargest * largest);
}

std::string output_comparison(const CParameter& output, const Tensor& expected) {
  const std::string differs = is_float(expected.type())
                                  ? fmt::format(R"(const {0} got = {1}[i], tolerance = ({0}){2};
    const int is_close = got == expected || (got - expected <= tolerance && expected - got <= tolerance);
    if (isnan(expected) ? !isnan(got) : !is_close))",
                                                output.type, output.name, c_float(tolerance_for(expected)))
                                  : fmt::format("if ({}[i] != expected)", output.name);
  return fmt::format(R"(  for (size_t i = 0; i < {0}; ++i) {{
    {1} expected;
    tercel_flash_copy(&expected, &expected_{2}[i], sizeof expected);
    {3} return 1;
  }}
)",
                     output.size, output.type, output.name, differs);
}

struct SelfTestParts {
  std::string arrays;
  std::string call;
  std::string comparisons;
};

SelfTestParts self_test_parts(const SelfTestCase& test, const Firmware& firmware, const CInterface& names) {
  SelfTestParts parts;
  std::vector<std::string> arguments{"add_to_digest"};
  int64_t staged = 0;
  for (size_t i = 0; i < names.inputs.size(); ++i) {
    const auto& [name, type, size] = names.inputs[i];
    const Tensor& values = test.inputs[i];
    parts.arrays += fmt::format("static const {} {}[] TERCEL_FLASH = {};\n\n", type, name, c_array(values));
    arguments.push_back(fmt::format("TERCEL_STAGED({}, {}, {}, {})", type, name, size, staged));
    staged += round_up(std::max<int64_t>(bytes_for(values.type(), values.size()), 1), 8);
  }
  if (staged > 0)
    parts.arrays += fmt::format("#ifdef TERCEL_SEPARATE_FLASH\nstatic TERCEL_STAGE({});\n#endif\n\n", staged);
  for (size_t i = 0; i < names.outputs.size(); ++i) {
    const auto& [name, type, size] = names.outputs[i];
    const bool is_empty = element_count(firmware.outputs[i].shape) == 0;
    if (const std::optional<Tensor>& expected = test.outputs[i]; expected && !is_empty) {
      parts.arrays +=
          fmt::format("static const {} expected_{}[] TERCEL_FLASH = {};\n", type, name, c_array(*expected));
      parts.comparisons += output_comparison(names.outputs[i], *expected);
    }
    parts.arrays += fmt::format("static {} {}[{}];\n\n", type, name, is_empty ? "1" : size);
    arguments.push_back(name);
  }
  const std::string reset = firmware.state.empty() ? "" : fmt::format("  {}();\n", names.reset);
  parts.call = reset + fmt::format("  for (step = 0; step < {}; ++step)\n", test.steps) +
               c_list("    " + names.trace + "(", arguments, ");\n", 8) + reset;
  return parts;
}

}  // namespace

std::string self_test_function(const CInterface& names) { return names.name + "_self_test"; }

std::string c_self_test(const SelfTestCase& test, const Firmware& firmware, const CInterface& names) {
  const SelfTestParts parts = self_test_parts(test, firmware, names);
  return fmt::format(
      R"(/* Checks each layer of {name}.c, and its outputs, against what Tercel computed for the same inputs.
 *
 * A float may be off by {least}, plus {share} of the largest magnitude in its output. Integers must be equal.
 * In firmware that has its own main, define TERCEL_NO_MAIN and call {function}.
 */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "{name}.h"
{flash}
{arrays}{digests}
/* Returns 0 if all is right, and otherwise 1. It prints nothing. */
#ifdef __cplusplus
extern "C"
#endif
int {function}(void);

int {function}(void) {{
  memset(found, 0, sizeof found);
{call}{comparisons}  return has_wrong_layer();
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
      fmt::arg("flash", kernel_text(std::array{std::string("flash")})), fmt::arg("arrays", parts.arrays),
      fmt::arg("digests", digest_table(test.digests)), fmt::arg("call", parts.call),
      fmt::arg("comparisons", parts.comparisons));
}

}  // namespace tercel
