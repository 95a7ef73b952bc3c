#include "ops/registry.h"

namespace tercel {
namespace {

/// Defines `output` as the graph in `attribute` makes it from `input`. A Scan of one step calls that graph.
std::string modifier_text(const NodeContext& node, std::string_view attribute, std::string_view input,
                          std::string_view output) {
  if (!node.has(attribute)) return fmt::format("{} = Identity({})", output, input);
  node.get_graph(attribute);
  return fmt::format(R"(Stacked{1} = Unsqueeze({1}, First)
      Stacked{2} = Scan <num_scan_inputs = 1, body: graph = @{0}> (Stacked{1})
      {2} = Squeeze(Stacked{2}, First))",
                     attribute, input, output);
}

/// The query heads that share a key head are stacked as more queries, so keys and values are not repeated.
std::string decompose_flex_attention(const NodeContext& node) {
  node.require_float(0);
  node.require_one_type();
  for (const size_t input : {0, 1, 2}) {
    if (node.input(input).shape) node.require_rank(input, 4);
  }
  const DataType precision = node.get_data_type(
      "softmax_precision", node.type(0) == DataType::Float64 ? DataType::Float64 : DataType::Float32);
  node.get_float("scale", 0.0F);
  constexpr std::string_view kGivenScale = R"(GivenScale = Constant <value_float: float = @scale> ()
      Scale = CastLike(GivenScale, Queries))";
  constexpr std::string_view kUsualScale = R"(RealSize = CastLike(Size, Queries)
      Root = Sqrt(RealSize)
      Scale = Reciprocal(Root))";
  return fmt::format(R"(flex_attention <scale, score_mod, prob_mod> (Q, K, V) => (Y) {{
      First = Constant <value_ints = [0]> ()
      Queries = Cast <to = {0}> (Q)
      Keys = Cast <to = {0}> (K)
      Values = Cast <to = {0}> (V)
      QueryShape = Shape(Q)
      KeyShape = Shape(K)
      Batch, Heads, Length, Size = Split <num_outputs = 4> (QueryShape)
      KeyBatch, KeyHeads, KeyCount, KeySize = Split <num_outputs = 4> (KeyShape)
      ValueSize = Shape <start = 3> (V)
      Group = Div(Heads, KeyHeads)
      Rows = Mul(Group, Length)
      GroupedShape = Concat <axis = 0> (Batch, KeyHeads, Rows, Size)
      Grouped = Reshape <allowzero = 1> (Queries, GroupedShape)
      Columns = Transpose <perm = [0, 1, 3, 2]> (Keys)
      Products = MatMul(Grouped, Columns)
      {1}
      Scaled = Mul(Products, Scale)
      ScoreShape = Concat <axis = 0> (Batch, Heads, Length, KeyCount)
      Scores = Reshape <allowzero = 1> (Scaled, ScoreShape)
      {2}
      Shares = Softmax(Logits)
      {3}
      ProductShape = Shape(Products)
      GroupedWeights = Reshape <allowzero = 1> (Weights, ProductShape)
      Sums = MatMul(GroupedWeights, Values)
      ResultShape = Concat <axis = 0> (Batch, Heads, Length, ValueSize)
      Result = Reshape <allowzero = 1> (Sums, ResultShape)
      Y = CastLike(Result, Q)
    }})",
                     static_cast<int>(precision), node.has("scale") ? kGivenScale : kUsualScale,
                     modifier_text(node, "score_mod", "Scores", "Logits"),
                     modifier_text(node, "prob_mod", "Shares", "Weights"));
}

}  // namespace

void register_flex_attention(OpRegistry& registry) {
  registry.add_decomposition("FlexAttention", {.inputs = {3}, .domain = "ai.onnx.preview"},
                             decompose_flex_attention);
}

}  // namespace tercel
