#include <algorithm>

#include "kernels/rotary.h"
#include "ops/attention/heads.h"
#include "ops/common/broadcast.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class RotaryEmbedding final : public Operator {
 public:
  explicit RotaryEmbedding(const NodeContext& node)
      : heads_(head_count(node, "num_heads", /*required=*/false)),
        rotated_(node.get_int("rotary_embedding_dim", 0)),
        interleaved_(node.get_flag("interleaved")) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_same_type(0, kCosines);
    context.require_same_type(0, kSines);
    context.require_type(kPositions, {DataType::Int64});
  }

  void infer_shapes(InferContext& context) const override {
    const HeadDims x = head_dims(context, 0, context.rank(0) == 4 ? 0 : heads_, "the input");
    const Dim rotated = rotated_ == 0 ? x.size : rotated_;
    if (x.size.known()) {
      require(rotated_ >= 0 && rotated_ <= x.size.value() && rotated.value() % 2 == 0,
              "the rotated part of a head must be even and at most its size, {}, but is {}", x.size, rotated);
    }
    context.require_rank(kCosines, context.has_input(kPositions) ? 2 : 3);
    Dims table = context.shape(kCosines);
    table.back() = floor_div(rotated, Dim(2));
    context.require_shape(kCosines, table, "the cosine cache");
    context.require_shape(kSines, table, "the sine cache");
    if (context.has_input(kPositions)) {
      context.require_rank(kPositions, 2);
      require_broadcasts_to(context, kPositions, Dims{x.batch, x.length}, "the list of positions");
    } else {
      require_broadcasts_to(context, kCosines, Dims{x.batch, x.length, table.back()}, "the cosine cache");
    }
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override { rotate<double>(context); }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return [this](RunContext& run) { rotate<float>(run); };
  }

 private:
  static constexpr size_t kCosines = 1;
  static constexpr size_t kSines = 2;
  static constexpr size_t kPositions = 3;

  /// For each token, its row of the caches.
  static IntSpan cache_rows(RunContext& context, const HeadLayout& x) {
    const bool has_positions = context.has_input(kPositions);
    const IntSpan positions = has_positions ? context.read<int64_t>(kPositions) : IntSpan();
    const int64_t cached = context.input(kCosines).shape()[0];
    for (const int64_t position : positions) {
      require(position >= 0 && position < cached, "position {} is outside the caches, which have {} rows",
              position, cached);
    }
    const IntSpan given = IntSpan(context.input(has_positions ? kPositions : kCosines).shape()).first(2);
    const SmallInts strides = broadcast_strides(given, SmallInts{x.batch, x.length});
    const std::span<int64_t> rows = context.scratch<int64_t>(x.batch * x.length);
    for (int64_t token = 0; token < std::ssize(rows); ++token) {
      const int64_t at = token / x.length * strides[0] + token % x.length * strides[1];
      rows[token] = has_positions ? positions[at] : at;
    }
    return rows;
  }

  void rotate_head(const float* x, const float* cosines, const float* sines, int64_t pairs, float* y) const {
    kernels::rotate_pairs(x, cosines, sines, pairs, interleaved_, y);
  }

  void rotate_head(const double* x, const double* cosines, const double* sines, int64_t pairs,
                   double* y) const {
    const int64_t partner = interleaved_ ? 1 : pairs;
    for (int64_t pair = 0, at = 0; pair < pairs; ++pair, at += interleaved_ ? 2 : 1) {
      y[at] = cosines[pair] * x[at] - sines[pair] * x[at + partner];
      y[at + partner] = sines[pair] * x[at] + cosines[pair] * x[at + partner];
    }
  }

  template <class T>
  void rotate(RunContext& context) const {
    const HeadLayout layout(context.input(0).shape(), heads_);
    const IntSpan rows = cache_rows(context, layout);
    const int64_t pairs = context.input(kCosines).shape().back();
    const T* inputs = context.read<T>(0).data();
    const T* cosines = context.read<T>(kCosines).data();
    const T* sines = context.read<T>(kSines).data();
    T* outputs = context.write<T>(0).data();
    context.pool().parallel_for(
        std::ssize(rows) * layout.heads, 32 * layout.size, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t i = begin; i < end; ++i) {
            const int64_t token = i / layout.heads;
            const int64_t offset =
                layout.offset(token / layout.length, i % layout.heads, token % layout.length);
            const T* x = inputs + offset;
            T* y = outputs + offset;
            rotate_head(x, cosines + rows[token] * pairs, sines + rows[token] * pairs, pairs, y);
            std::copy(x + 2 * pairs, x + layout.size, y + 2 * pairs);
          }
        });
  }

  int64_t heads_;
  int64_t rotated_;
  bool interleaved_;
};

}  // namespace

void register_rotary_embedding(OpRegistry& registry) {
  registry.add<RotaryEmbedding>("RotaryEmbedding", {.since = 23, .inputs = {3, 4}});
}

}  // namespace tercel
