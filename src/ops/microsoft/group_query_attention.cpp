// The attributes of ONNX Runtime's GroupQueryAttention. Its work is in ops/attention/.

#include <array>

#include "ops/attention/dot_product_attention.h"
#include "ops/attention/group_query.h"
#include "ops/registry.h"

namespace tercel {
namespace {

void refuse_group_query_extras(const NodeContext& node) {
  constexpr std::array<std::string_view, 6> kLaterInputs{"head_sink",     "k_scale",       "v_scale",
                                                         "q_norm_weight", "k_norm_weight", "query_seqlens"};
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    if (node.get_string(name, "NONE") != "NONE")
      unsupported("a quantised cache ('{}') is not supported; export the model with a cache of floats", name);
  }
  for (size_t i = 0; i < kLaterInputs.size(); ++i) {
    if (node.has_input(GroupQueryInputs::kBias + 1 + i))
      unsupported("the input '{}' is not supported", kLaterInputs[i]);
  }
  if (node.get_int("smooth_softmax", 0) == 1) unsupported("'smooth_softmax' is not supported");
  if (node.has_output(3)) unsupported("the output 'output_qk' is not supported");
  // They serve only those.
  node.ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon", "qk_output"});
}

AttentionOptions group_query_options(const NodeContext& node) {
  using Inputs = GroupQueryInputs;
  refuse_group_query_extras(node);
  const float scale = node.get_float("scale", 0.0F);
  const int64_t window = node.get_int("local_window_size", -1);
  const bool is_causal = node.get_flag("causal", true);
  const AttentionOptions options{.kind = AttentionOperator::GroupQuery,
                                 .query_heads = head_count(node, "num_heads", /*required=*/true),
                                 .key_heads = head_count(node, "kv_num_heads", /*required=*/true),
                                 .scale = scale != 0 ? std::optional(scale) : std::nullopt,
                                 .past_input = Inputs::kPast,
                                 .bias_input = Inputs::kBias,
                                 .keys_before = window > 0 ? std::optional(window - 1) : std::nullopt,
                                 .keys_after = is_causal ? std::optional<int64_t>(0) : std::nullopt,
                                 .softcap = node.get_float("softcap", 0.0F),
                                 .rotates = node.get_flag("do_rotary"),
                                 .rotates_neighbours = node.get_flag("rotary_interleaved"),
                                 .drops_old_keys = node.get_flag("sliding_window_cache")};
  require_head_groups(options.query_heads, options.key_heads);
  require(window == -1 || (window > 0 && is_causal),
          "'local_window_size' is {}, but must be -1 or, for causal attention, positive", window);
  require(!options.drops_old_keys || window > 0, "'sliding_window_cache' needs a 'local_window_size'");
  if (options.drops_old_keys && node.has_input(Inputs::kBias))
    unsupported("'attention_bias' is not supported together with 'sliding_window_cache'");
  require(node.has_input(1) == node.has_input(2), "'key' and 'value' must be given together");
  require(node.has_input(Inputs::kLastKeys) && node.has_input(Inputs::kTotal),
          "'seqlens_k' and 'total_sequence_length' are required");
  require(!options.rotates || (node.has_input(Inputs::kCosines) && node.has_input(Inputs::kSines)),
          "'do_rotary' needs 'cos_cache' and 'sin_cache'");
  return options;
}

class GroupQueryAttention final : public DotProductAttention {
 public:
  explicit GroupQueryAttention(const NodeContext& node) : DotProductAttention(group_query_options(node)) {}
};

}  // namespace

void register_group_query_attention(OpRegistry& registry) {
  registry.add<GroupQueryAttention>("GroupQueryAttention",
                                    {.inputs = {1, 17}, .outputs = {1, 4}, .domain = kMicrosoftDomain});
}

}  // namespace tercel
