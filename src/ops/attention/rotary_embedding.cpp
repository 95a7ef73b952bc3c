// The standard's RotaryEmbedding, and ONNX Runtime's, which has its inputs in another order.

#include "ops/attention/heads.h"
#include "ops/attention/rotation.h"
#include "ops/common/broadcast.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(const NodeContext& node)
      : heads_(head_count(node, "num_heads", /*required=*/false)),
        rotated_(node.get_int("rotary_embedding_dim", 0)),
        interleaved_(node.get_flag("interleaved")),
        is_microsoft_(node.node().domain == kMicrosoftDomain) {
    if (!is_microsoft_) return;
    // ONNX Runtime reads the scale, and never uses it.
    node.ignore({"scale"});
    if (node.get_flag("is_packed_batching"))
      unsupported("'is_packed_batching' is not supported; pad the batch");
    require(rotated_ == 0 || heads_ > 0, "'rotary_embedding_dim' needs 'num_heads' too");
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_same_type(0, cosines_);
    context.require_same_type(0, sines_);
    context.require_type(positions_, {DataType::Int64});
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, context.shape(0));
    context.require_rank(cosines_, context.has_input(positions_) ? 2 : 3);
    int64_t heads = context.rank(0) == 3 ? heads_ : 0;
    if (is_microsoft_ && context.rank(0) == 3 && heads == 0) {
      if (!context.shape(0)[2].known() || !context.shape(cosines_)[1].known()) return;
      heads = head_count_for(context.shape(0)[2].value(), context.shape(cosines_)[1].value());
    }
    const HeadDims x = head_dims(context, 0, heads, "the input");
    const Dim rotated = rotated_ == 0 ? x.size : rotated_;
    if (x.size.known()) {
      require(rotated_ >= 0 && rotated_ <= x.size.value() && rotated.value() % 2 == 0,
              "the rotated part of a head must be even and at most its size, {}, but is {}", x.size, rotated);
    }
    Dims table = context.shape(cosines_);
    table.back() = floor_div(rotated, Dim(2));
    context.require_shape(cosines_, table, "the cosine cache");
    context.require_shape(sines_, table, "the sine cache");
    if (is_microsoft_ && context.rank(positions_) < 2) {
      context.require_scalar(positions_, "the first position");
    } else if (context.has_input(positions_)) {
      context.require_rank(positions_, 2);
      require_broadcasts_to(context, positions_, Dims{x.batch, x.length}, "the list of positions");
    } else {
      require_broadcasts_to(context, cosines_, Dims{x.batch, x.length, table.back()}, "the cosine cache");
    }
  }

  void run(RunContext& context) const override { rotate<double>(context); }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return [this](RunContext& run) { rotate<float>(run); };
  }

 private:
  /// ONNX Runtime's may leave it to the width of the caches.
  int64_t head_count_for(int64_t width, int64_t pairs) const {
    return heads_ > 0 || !is_microsoft_ || pairs == 0 ? heads_ : width / (2 * pairs);
  }

  /// For each token, its row of the caches.
  IntSpan cache_rows(RunContext& context, const HeadLayout& x) const {
    const bool has_positions = context.has_input(positions_);
    const IntSpan positions = has_positions ? context.read<int64_t>(positions_) : IntSpan();
    const int64_t cached = context.input(cosines_).shape()[0];
    const bool counts_on = is_microsoft_ && context.input(positions_).rank() < 2;
    const IntSpan given = IntSpan(context.input(has_positions ? positions_ : cosines_).shape());
    const SmallInts strides = broadcast_strides(given.first(counts_on ? 0 : 2), SmallInts{x.batch, x.length});
    const std::span<int64_t> rows = context.scratch<int64_t>(x.batch * x.length);
    for (int64_t token = 0; token < std::ssize(rows); ++token) {
      const int64_t at = token / x.length * strides[0] + token % x.length * strides[1];
      rows[token] = has_positions ? checked_add(positions[at], counts_on ? token % x.length : 0) : at;
      require(!has_positions || (rows[token] >= 0 && rows[token] < cached),
              "position {} is outside the caches, which have {} rows", rows[token], cached);
    }
    return rows;
  }

  template <class T>
  void rotate(RunContext& context) const {
    const int64_t pairs = context.input(cosines_).shape().back();
    const Shape& shape = context.input(0).shape();
    const HeadLayout layout(shape, head_count_for(shape.back(), pairs));
    const IntSpan rows = cache_rows(context, layout);
    const T* inputs = context.read<T>(0).data();
    const T* cosines = context.read<T>(cosines_).data();
    const T* sines = context.read<T>(sines_).data();
    T* outputs = context.write<T>(0).data();
    context.pool().parallel_for(
        std::ssize(rows) * layout.heads, 32 * layout.size, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t i = begin; i < end; ++i) {
            const int64_t token = i / layout.heads;
            const int64_t offset =
                layout.offset(token / layout.length, i % layout.heads, token % layout.length);
            rotate_head(inputs + offset, layout.size, cosines + rows[token] * pairs,
                        sines + rows[token] * pairs, pairs, interleaved_, outputs + offset);
          }
        });
  }

  int64_t heads_;
  int64_t rotated_;
  bool interleaved_;
  bool is_microsoft_;
  /// Among the inputs.
  size_t cosines_ = is_microsoft_ ? 2 : 1;
  size_t sines_ = cosines_ + 1;
  size_t positions_ = is_microsoft_ ? 1 : 3;
};

}  // namespace

void register_rotary_embedding(OpRegistry& registry) {
  registry.add<RotaryEmbedding>("RotaryEmbedding", {.since = 23, .inputs = {3, 4}});
  registry.add<RotaryEmbedding>("RotaryEmbedding", {.inputs = {4}, .domain = kMicrosoftDomain});
}

}  // namespace tercel
