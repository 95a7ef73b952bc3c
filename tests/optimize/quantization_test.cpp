#include "ops/quantize/quantization.h"

#include <gmock/gmock.h>

#include "graph/model_access.h"
#include "optimize/analysis.h"
#include "support/text_models.h"

namespace tercel {
namespace {

std::optional<Quantization> quantization_of_last_node(std::string_view text) {
  const Model model = text_model(text);
  const Analysis analysis = analyze(ModelAccess::definition(model));
  const Node& node = analysis.graph.nodes.back();
  const std::vector<const ValueInfo*> inputs = input_facts(node, analysis);
  return quantization_of(NodeContext(node, inputs));
}

TEST(Quantization, OneScaleHasNoAxisAndZeroIsTheDefault) {
  const Quantization expected{.type = DataType::UInt8, .scales = {0.5F}, .zero_points = {0}};
  EXPECT_EQ(
      quantization_of_last_node("g (float[2, 3] x) => (y) <float[1] s = {0.5}> { y = QuantizeLinear(x, s) }"),
      expected);
}

TEST(Quantization, CountsTheAxisFromTheFront) {
  const Quantization expected{.type = DataType::Int8, .axis = 2, .scales = {1, 2}, .zero_points = {-3, 4}};
  EXPECT_EQ(
      quantization_of_last_node(R"(g (int8[N, 3, 2] x) => (y) <float[2] s = {1, 2}, int8[2] z = {-3, 4}> {
      y = DequantizeLinear <axis = -1> (x, s, z) })"),
      expected);
}

TEST(Quantization, DescribesBlocksWhoseScalesAreComputed) {
  const Quantization expected{.type = DataType::Int4, .axis = 1, .block = 4};
  EXPECT_EQ(quantization_of_last_node(R"(g (float[3, 8] x, float[3, 2] s) => (y) {
      y = QuantizeLinear <block_size = 4, output_dtype = 22> (x, s) })"),
            expected);
}

TEST(Quantization, IsAbsentIfOnlyARunWillTell) {
  EXPECT_FALSE(
      quantization_of_last_node("g (float[2, 3] x, float[N] s) => (y) { y = QuantizeLinear(x, s) }"));
  EXPECT_FALSE(quantization_of_last_node("g (float[2, 3] x, float s) => (y) { y = Mul(x, s) }"));
}

}  // namespace
}  // namespace tercel
