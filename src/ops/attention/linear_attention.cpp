#include <algorithm>
#include <cmath>

#include "base/work.h"
#include "ops/attention/heads.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// One head's state: a row of `width` for each element of a key.
struct LinearAttentionState {
  double* data;
  int64_t rows;
  int64_t width;

  /// `logarithms` has one element, or one for each row.
  void decay(std::span<const double> logarithms) const {
    for (int64_t row = 0; row < rows; ++row) {
      const double factor = std::exp(logarithms[logarithms.size() == 1 ? 0 : row]);
      for (int64_t i = 0; i < width; ++i) data[row * width + i] *= factor;
    }
  }

  void look_up(const double* key, double scale, double* value) const {
    std::fill_n(value, width, 0.0);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < width; ++i) value[i] += scale * key[row] * data[row * width + i];
    }
  }

  void store(const double* key, const double* value) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < width; ++i) data[row * width + i] += key[row] * value[i];
    }
  }

  /// Moves what `key` looks up towards `value`. `change` is room for a value.
  void correct(const double* key, const double* value, double rate, double* change) const {
    look_up(key, 1, change);
    for (int64_t i = 0; i < width; ++i) change[i] = rate * (value[i] - change[i]);
    store(key, change);
  }
};

class LinearAttention final : public Operator {
 public:
  explicit LinearAttention(const NodeContext& node)
      : query_heads_(head_count(node, "q_num_heads", /*required=*/true)),
        key_heads_(head_count(node, "kv_num_heads", /*required=*/true)),
        value_heads_(key_heads_),
        scale_(node.get_float("scale", 0.0F)) {
    enum class Rule { GatedDelta, Gated, Delta, Linear };
    const auto rule = node.get_choice<Rule>("update_rule", {"gated_delta", "gated", "delta", "linear"});
    require(node.has_input(kDecay) == (rule == Rule::GatedDelta || rule == Rule::Gated),
            "the input 'decay' must be given if, and only if, 'update_rule' is gated or gated_delta");
    require(node.has_input(kRate) == (rule == Rule::GatedDelta || rule == Rule::Delta),
            "the input 'beta' must be given if, and only if, 'update_rule' is delta or gated_delta");
    require_head_groups(query_heads_, key_heads_);
    require(node.opset() >= 29 || !node.has_output(kAllStates),
            "the output 'states' needs opset 29 or later");
    if (const int64_t heads = node.opset() >= 29 ? head_count(node, "v_num_heads", /*required=*/false) : 0;
        heads > 0) {
      require(query_heads_ == key_heads_ && heads % key_heads_ == 0,
              "'v_num_heads' is {}, so 'q_num_heads' and 'kv_num_heads' must be equal and divide it", heads);
      value_heads_ = heads;
    }
    node.ignore({"chunk_size"});
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_float(kPast);
    for (const size_t i : {kKey, kValue, kDecay, kRate}) context.require_same_type(0, i);
    if (!context.has_input(kPast)) return;
    context.set_type(1, context.type(kPast));
    context.set_type(kAllStates, context.type(kPast));
  }

  void infer_shapes(InferContext& context) const override {
    for (const size_t i : {size_t{0}, kKey, kValue, kDecay, kRate}) context.require_rank(i, 3);
    const HeadDims query = head_dims(context, 0, query_heads_, "the query");
    require(!query.size.is(0), "the query's heads must not be empty");
    const Dim value_size = head_dims(context, kValue, value_heads_, "the value").size;
    const auto require_width = [&](size_t input, const Dim& width, const Dim& other, std::string_view role) {
      if (!context.has_input(input)) return;
      const Dim& chosen = conflict(context.shape(input)[2], other) ? width : other;
      context.require_shape(input, {query.batch, query.length, chosen}, role);
    };
    context.require_shape(kKey, {query.batch, query.length, query.size * key_heads_}, "the key");
    context.require_shape(kValue, {query.batch, query.length, value_size * value_heads_}, "the value");
    require_width(kDecay, query.size * value_heads_, value_heads_, "the decay");
    require_width(kRate, value_heads_, 1, "beta");
    const Dims state{query.batch, value_heads_, query.size, value_size};
    context.require_shape(kPast, state, "the past state");
    context.set_shape(0, {query.batch, query.length, value_size * std::max(query_heads_, value_heads_)});
    context.set_shape(1, state);
    context.set_shape(kAllStates, {query.batch, query.length, value_heads_, query.size, value_size});
  }

  void run(RunContext& context) const override {
    const HeadLayout keys(context.input(kKey).shape(), key_heads_);
    const int64_t width = context.input(kValue).shape()[2] / value_heads_;
    const int64_t state_size = checked_mul(keys.size, width);
    const int64_t heads = checked_mul(keys.batch, value_heads_);
    // A state serves several queries, or a key and its query serve several states.
    const int64_t group = query_heads_ / key_heads_;
    const int64_t states_per_key = value_heads_ / key_heads_;
    const double scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<double>(keys.size));
    const auto read = [&](size_t i) {
      return context.has_input(i) ? context.read<double>(i).data() : nullptr;
    };
    const double* q = read(0);
    const double* k = read(kKey);
    const double* v = read(kValue);
    const double* decay = read(kDecay);
    const double* rates = read(kRate);
    const int64_t decays = decay ? context.input(kDecay).shape()[2] / value_heads_ : 0;
    const bool shares_rate = rates && context.input(kRate).shape()[2] == 1;
    double* y = context.write<double>(0).data();
    double* states = initial_states(context, checked_mul(heads, state_size));
    double* all_states = context.has_output(kAllStates) ? context.write<double>(kAllStates).data() : nullptr;
    double* changes = context.scratch<double>(heads * width).data();

    const double step_work = work_of(group + 3, state_size) + 1;
    const bool is_watched = is_long_work(step_work * work_of(keys.length));
    const auto run_head = [&](int64_t head) {
      const LinearAttentionState state{states + head * state_size, keys.size, width};
      for (int64_t time = 0; time < keys.length; ++time) {
        if (is_watched) context.count_work(step_work);
        const int64_t token = head / value_heads_ * keys.length + time;
        const int64_t at = token * value_heads_ + head % value_heads_;
        const double* key = k + at / states_per_key * keys.size;
        if (decay) state.decay({decay + at * decays, static_cast<size_t>(decays)});
        if (rates) {
          state.correct(key, v + at * width, rates[shares_rate ? token : at], changes + head * width);
        } else {
          state.store(key, v + at * width);
        }
        for (int64_t i = at * group; i < (at + 1) * group; ++i)
          state.look_up(q + i / states_per_key * keys.size, scale, y + i * width);
        if (all_states) std::copy_n(state.data, state_size, all_states + at * state_size);
      }
    };
    const auto run_heads = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t head = begin; head < end; ++head) run_head(head);
    };
    context.count_work(step_work * work_of(heads, keys.length));
    if (is_watched) return run_heads(0, heads, 0);
    context.pool().parallel_for(heads, 64 * keys.length * state_size, run_heads);
  }

 private:
  static constexpr size_t kKey = 1;
  static constexpr size_t kValue = 2;
  static constexpr size_t kPast = 3;
  static constexpr size_t kDecay = 4;
  static constexpr size_t kRate = 5;
  static constexpr size_t kAllStates = 2;

  static double* initial_states(RunContext& context, int64_t count) {
    double* states =
        (context.has_output(1) ? context.write<double>(1) : context.scratch<double>(count)).data();
    if (context.has_input(kPast)) {
      convert_elements(context.input(kPast).type(), context.input(kPast).data(), DataType::Float64, states,
                       count);
    } else {
      std::fill_n(states, count, 0.0);
    }
    return states;
  }

  int64_t query_heads_;
  int64_t key_heads_;
  int64_t value_heads_;
  float scale_;
};

}  // namespace

void register_linear_attention(OpRegistry& registry) {
  registry.add<LinearAttention>("LinearAttention", {.since = 27, .inputs = {3, 6}, .outputs = {1, 3}});
}

}  // namespace tercel
