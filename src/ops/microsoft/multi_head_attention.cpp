// ONNX Runtime's MultiHeadAttention, and its Attention and QAttention, which are the same after a projection.

#include "ops/attention/dot_product_attention.h"
#include "ops/registry.h"

namespace tercel {
namespace {

constexpr size_t kKeyPaddingInput = 4;
constexpr size_t kPastKeyInput = 6;

constexpr std::string_view kMultiHeadAttributes = "num_heads, scale, mask_filter_value, unidirectional";
constexpr std::string_view kMultiHeadCall = R"(com.microsoft.MultiHeadAttention <num_heads: int = @num_heads,
    scale: float = @scale, mask_filter_value: float = @mask_filter_value, unidirectional: int = @unidirectional>)";

AttentionOptions multi_head_options(const NodeContext& node) {
  const int64_t heads = head_count(node, "num_heads", /*required=*/true);
  const float scale = node.get_float("scale", 0.0F);
  return {.kind = AttentionOperator::MultiHead,
          .query_heads = heads,
          .key_heads = heads,
          .scale = scale != 0 ? std::optional(scale) : std::nullopt,
          .past_input = kPastKeyInput,
          .bias_input = 5,
          .padding_input = kKeyPaddingInput,
          .padding_score = node.get_float("mask_filter_value", -10000.0F),
          .keys_after = node.get_flag("unidirectional") ? std::optional<int64_t>(0) : std::nullopt};
}

class MultiHeadAttention final : public DotProductAttention {
 public:
  explicit MultiHeadAttention(const NodeContext& node) : DotProductAttention(multi_head_options(node)) {}
};

/// Takes the projections' bias out into additions. Keys and values of rank 4 have had theirs already.
std::string decompose_multi_head_bias(const NodeContext& node) {
  if (!node.has_input(1) || !node.has_input(2)) {
    unsupported("packed QKV or KV is not supported; give the query, the key and the value separately");
  }
  if (node.has_input(8) || node.has_input(9)) {
    unsupported("'past_sequence_length' and 'cache_indirection', which share a cache, are not supported");
  }
  if (node.has_output(3)) unsupported("the output 'qk' is not supported");
  if (!node.has_input(3)) return "";
  multi_head_options(node);
  const bool packed = node.rank(1) == 3;
  node.require_rank(2, node.rank(1));
  return fmt::format(R"(multi_head_attention <{}>
        (Q, K, V, Bias, Mask, ScoreBias, PastKey, PastValue, Shared, Beams) => (Y, PresentKey, PresentValue, Qk) {{
      Width = Shape <start = -1> (Q)
      All = Shape(Bias)
      Both = Add(Width, Width)
      Rest = Sub(All, Both)
      Widths = Concat <axis = 0> (Width, Width, Rest)
      QueryBias, KeyBias, ValueBias = Split(Bias, Widths)
      Query = Add(Q, QueryBias)
      Key = {}
      Value = {}
      {} = {} (Query, Key, Value, "", Mask, ScoreBias, PastKey, PastValue)
    }})",
                     kMultiHeadAttributes, packed ? "Add(K, KeyBias)" : "Identity(K)",
                     packed ? "Add(V, ValueBias)" : "Identity(V)",
                     node.has_output(1) || node.has_output(2) ? "Y, PresentKey, PresentValue" : "Y",
                     kMultiHeadCall);
}

/// What differs between Attention and QAttention.
struct AttentionProjection {
  std::string_view inputs;
  size_t past_input;
  /// Defines Product from the inputs.
  std::string_view product;
  std::string_view score_bias;
};

std::string projecting_attention_text(const NodeContext& node, const AttentionProjection& projection) {
  multi_head_options(node);
  node.ignore({"rotary_embedding_dim"});
  for (const std::string_view flag : {"do_rotary", "past_present_share_buffer"}) {
    if (node.get_flag(flag)) unsupported("'{}' is not supported", flag);
  }
  const size_t widths = node.get_ints("qkv_hidden_sizes").size();
  require(widths == 0 || widths == 3, "'qkv_hidden_sizes' must have 3 sizes, but has {}", widths);

  constexpr std::string_view kGivenWidths = "Widths = Constant <value_ints: ints = @qkv_hidden_sizes> ()";
  constexpr std::string_view kEqualWidths = R"(All = Shape <start = -1> (Weights)
      Threes = Constant <value_ints = [3, 3, 3]> ()
      Widths = Div(All, Threes))";
  constexpr std::string_view kSplitPast = R"(Ones = Constant <value_ints = [1, 1]> ()
      PastKeys, PastValues = Split(Past, Ones)
      PastKey = Squeeze(PastKeys, First)
      PastValue = Squeeze(PastValues, First))";
  constexpr std::string_view kJoinPresent = R"(Keys = Unsqueeze(PresentKey, First)
      Values = Unsqueeze(PresentValue, First)
      Present = Concat <axis = 0> (Keys, Values))";
  const bool has_past = node.has_input(projection.past_input);
  return fmt::format(R"(attention <{}, qkv_hidden_sizes>
        ({}) => (Y, Present) {{
      {}
      Projected = {}
      {}
      Q, K, V = Split <axis = -1> (Projected, Widths)
      First = Constant <value_ints = [0]> ()
      {}
      {} = {} (Q, K, V, "", Mask, {}{})
      {}
    }})",
                     kMultiHeadAttributes, projection.inputs, projection.product,
                     node.has_input(2) ? "Add(Product, Bias)" : "Identity(Product)",
                     widths == 0 ? kEqualWidths : kGivenWidths, has_past ? kSplitPast : "",
                     node.has_output(1) ? "Y, PresentKey, PresentValue" : "Y", kMultiHeadCall,
                     projection.score_bias, has_past ? ", PastKey, PastValue" : "",
                     node.has_output(1) ? kJoinPresent : "");
}

std::string decompose_projecting_attention(const NodeContext& node) {
  if (node.has_input(6)) unsupported("'past_sequence_length', which shares a cache, is not supported");
  return projecting_attention_text(node, {.inputs = "X, Weights, Bias, Mask, Past, ScoreBias, Shared",
                                          .past_input = 4,
                                          .product = "Product = MatMul(X, Weights)",
                                          .score_bias = "ScoreBias"});
}

std::string decompose_quantized_attention(const NodeContext& node) {
  if (node.type(3) == DataType::Float16) unsupported("float16 scales are not supported; use float32");
  constexpr std::string_view kScaledSums = R"(Sums = MatMulInteger(X, Weights, XZero, WeightZero)
      Scale = Mul(XScale, WeightScale)
      Real = Cast <to = 1> (Sums)
      Product = Mul(Real, Scale))";
  return projecting_attention_text(
      node, {.inputs = "X, Weights, Bias, XScale, WeightScale, Mask, XZero, WeightZero, Past",
             .past_input = 8,
             .product = kScaledSums,
             .score_bias = R"("")"});
}

}  // namespace

void register_multi_head_attention(OpRegistry& registry) {
  const Schema schema{.inputs = {1, 10}, .outputs = {1, 4}, .domain = kMicrosoftDomain};
  registry.add<MultiHeadAttention>("MultiHeadAttention", schema);
  registry.add_decomposition("MultiHeadAttention", schema, decompose_multi_head_bias);
  registry.add_decomposition("Attention", {.inputs = {2, 7}, .outputs = {1, 2}, .domain = kMicrosoftDomain},
                             decompose_projecting_attention);
  registry.add_decomposition("QAttention", {.inputs = {5, 9}, .outputs = {1, 2}, .domain = kMicrosoftDomain},
                             decompose_quantized_attention);
}

}  // namespace tercel
