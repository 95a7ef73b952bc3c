#include "steps/conv/winograd_conv.h"

#include <gtest/gtest.h>

#include "ops/common/packed_matrix.h"
#include "steps/conv/window_rows.h"

namespace tercel {
namespace {

bool chooses_winograd(int64_t channels, int64_t size, float weight = 0.3F, int64_t zeros = 0) {
  Tensor weights = Tensor::constant<float>({channels, channels, 3, 3}, weight);
  std::ranges::fill(weights.mutable_values<float>().first(zeros), 0);
  const PackedMatrix packed(WindowRows::weights(weights.data(), channels, channels, 9, false));
  const Node node;
  if (!WinogradConv::suits(weights, Window(NodeContext(node, {})))) return false;
  const auto conv = WinogradConv::for_weights(packed);
  const WindowAxis axis{.input = size + 2, .output = size, .kernel = 3};
  return conv && conv->beats_direct({1, {axis, axis}});
}

TEST(WinogradConv, IsChosenForManyChannelsAndSeveralPatches) {
  EXPECT_TRUE(chooses_winograd(32, 12));
  EXPECT_TRUE(chooses_winograd(256, 7));
}

TEST(WinogradConv, IsNotChosenWhereItsTransformsCostMoreThanTheySave) {
  EXPECT_FALSE(chooses_winograd(4, 64));
  EXPECT_FALSE(chooses_winograd(256, 2));
}

TEST(WinogradConv, IsNotChosenForWeightsOnAGrid) {
  EXPECT_FALSE(chooses_winograd(32, 12, 3));
  EXPECT_FALSE(chooses_winograd(32, 12, 0.375F));
}

TEST(WinogradConv, IsNotChosenForASparseFilter) { EXPECT_FALSE(chooses_winograd(32, 12, 0.3F, 9)); }

TEST(WinogradConv, IsChosenDespiteAFewZerosOrADeadFilter) {
  EXPECT_TRUE(chooses_winograd(32, 12, 0.3F, 2));
  EXPECT_TRUE(chooses_winograd(32, 12, 0.3F, int64_t{32} * 9));
}

}  // namespace
}  // namespace tercel
