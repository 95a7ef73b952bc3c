#include "ops/attention/dot_product_attention.h"
#include "ops/registry.h"

namespace tercel {
namespace {

constexpr size_t kKeyCountsInput = 6;

std::optional<int64_t> attention_window(const NodeContext& node, std::string_view name) {
  const int64_t size = node.opset() >= 25 ? node.get_int(name, -1) : -1;
  require(size >= -1, "'{}' is {}, but must be a number of keys, or -1 for no limit", name, size);
  return size < 0 ? std::nullopt : std::optional(size);
}

AttentionOptions standard_attention_options(const NodeContext& node) {
  const int64_t stage = node.get_int("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "'qk_matmul_output_mode' must be 0, 1, 2 or 3, but is {}", stage);
  require(node.opset() >= 24 || !node.has_input(kKeyCountsInput),
          "'nonpad_kv_seqlen' needs opset 24 or later");
  // The softmax is never less precise than float32, whatever this asks for.
  const DataType precision = node.get_data_type("softmax_precision", DataType::Float32);
  require(is_float(precision), "'softmax_precision' must be a float type, but is {}", precision);
  const std::optional<int64_t> right_window = attention_window(node, "right_window_size");
  return {.query_heads = head_count(node, "q_num_heads", /*required=*/false),
          .key_heads = head_count(node, "kv_num_heads", /*required=*/false),
          .scale = node.has("scale") ? std::optional(node.get_float("scale")) : std::nullopt,
          .needs_doubles = precision == DataType::Float64,
          .past_input = 4,
          .bias_input = 3,
          .bias_may_be_short = node.opset() >= 24,
          .cache_length_input = kKeyCountsInput,
          .keys_before = attention_window(node, "left_window_size"),
          .keys_after = node.get_flag("is_causal") ? 0 : right_window,
          .zeroes_hidden_rows = true,
          .softcap = node.get_float("softcap", 0.0F),
          .reported = static_cast<kernels::ScoreStage>(stage)};
}

class Attention final : public DotProductAttention {
 public:
  explicit Attention(const NodeContext& node) : DotProductAttention(standard_attention_options(node)) {}
};

}  // namespace

void register_attention(OpRegistry& registry) {
  registry.add<Attention>("Attention", {.since = 23, .inputs = {3, 7}, .outputs = {1, 4}});
}

}  // namespace tercel
