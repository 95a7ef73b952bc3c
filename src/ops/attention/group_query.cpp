#include "ops/attention/group_query.h"

#include <algorithm>

#include "ops/attention/present.h"
#include "ops/attention/rotation.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

using GroupInput = GroupQueryInputs;

/// A past that is long enough is a buffer of a fixed size, of which only a part is filled.
Dim present_length(const Dim& past, const Dim& total, const AttentionOptions& options) {
  return max_dim(past, options.drops_old_keys ? min_dim(total, options.window_size()) : total);
}

void check_rotation_shapes(const InferContext& context, const HeadDims& query) {
  context.require_rank(GroupInput::kCosines, 2);
  const Dims& table = context.shape(GroupInput::kCosines);
  context.require_shape(GroupInput::kSines, table, "the sine cache");
  require(!table[1].known() || !query.size.known() || table[1].value() <= query.size.value() / 2,
          "the cosine cache has {} angles, but a head of size {} has only half as many pairs", table[1],
          query.size);
  context.require_rank(GroupInput::kPositions, 2);
}

/// Where one item's tokens lie among its keys.
struct ItemSpan {
  /// With the new ones. In the first step, new ones beyond them are padding.
  int64_t tokens;
  /// The rows of the past that stay in front of the new ones.
  int64_t before;
  /// Of those two together, the oldest ones that the present has no room for.
  int64_t dropped;
};

template <class T>
class GroupQueryStep {
 public:
  GroupQueryStep(RunContext& context, const AttentionOptions& options)
      : context_(context),
        options_(options),
        queries_(operand(0)),
        new_keys_(operand(1)),
        total_(context.read_scalar<int64_t>(GroupInput::kTotal)),
        past_(context.has_input(GroupInput::kPast) ? context.input(GroupInput::kPast).shape()[2] : 0),
        length_(present_length(past_, total_, options).value()) {
    require(total_ >= queries_.length, "'total_sequence_length' is {}, but there are {} new tokens", total_,
            queries_.length);
    find_spans();
    if (!options.rotates) return;
    cosines_ = context.read<T>(GroupInput::kCosines).data();
    sines_ = context.read<T>(GroupInput::kSines).data();
    pairs_ = context.input(GroupInput::kCosines).shape()[1];
    find_positions();
  }

  AttentionProblem<T> problem() {
    return {.queries = rotated_queries(),
            .keys = all_rows(1),
            .values = all_rows(2),
            .results = {{context_.output(0).shape(), options_.query_heads}, context_.write<T>(0).data()},
            .windows = windows()};
  }

 private:
  /// The new queries (0), keys (1) or values (2).
  HeadRows<const T> operand(size_t which) {
    const int64_t heads = which == 0 ? options_.query_heads : options_.key_heads;
    if (context_.has_input(1))
      return {{context_.input(which).shape(), heads}, context_.read<T>(which).data()};
    HeadLayout part(context_.input(0).shape(), options_.query_heads + 2 * options_.key_heads);
    part.heads = heads;
    if (which == 0) return {part, context_.read<T>(0).data()};
    return {part, queries_.data + (options_.query_heads + (which == 2 ? heads : 0)) * part.size};
  }

  /// How many of so many tokens a cache holds. One that is full drops all that the window no longer needs.
  int64_t resident(int64_t tokens) const {
    if (!options_.drops_old_keys || tokens <= length_) return tokens;
    return tokens - round_up(tokens - length_, length_ - options_.window_size() + 1);
  }

  void find_spans() {
    const IntSpan last_keys = context_.read<int64_t>(GroupInput::kLastKeys);
    spans_ = context_.scratch<ItemSpan>(queries_.batch);
    for (size_t item = 0; item < spans_.size(); ++item) {
      const int64_t tokens = last_keys[item] + 1;
      require(tokens >= 0 && tokens <= total_, "'seqlens_k' holds {}, but 'total_sequence_length' is {}",
              last_keys[item], total_);
      const int64_t before = resident(std::max<int64_t>(tokens - new_keys_.length, 0));
      require(before <= past_,
              "the past has {} tokens, but the lengths say that {} came before the new ones; the attention "
              "mask must cover the past and the new tokens, and no more",
              past_, before);
      spans_[item] = {tokens, before, before + std::min(tokens, new_keys_.length) - resident(tokens)};
    }
  }

  void find_positions() {
    const int64_t length = queries_.length;
    const int64_t cached = context_.input(GroupInput::kCosines).shape()[0];
    const bool is_first_step = length == total_;
    const IntSpan given = context_.has_input(GroupInput::kPositions)
                              ? context_.read<int64_t>(GroupInput::kPositions)
                              : IntSpan();
    positions_ = context_.scratch<int64_t>(queries_.batch * length);
    require(given.empty() || given.size() == positions_.size() || (is_first_step && given.size() == 1),
            "there are {} positions for {} new tokens", given.size(), positions_.size());
    for (int64_t i = 0; i < std::ssize(positions_); ++i) {
      int64_t position = std::max<int64_t>(spans_[i / length].tokens - length, 0) + i % length;
      // In the first step, ONNX Runtime counts on from the first position, whatever the others are.
      if (!given.empty()) position = is_first_step ? checked_add(given[0], i % length) : given[i];
      require(position >= 0 && position < cached,
              "position {} is outside the cosine cache: the model takes at most {} tokens", position, cached);
      positions_[i] = position;
    }
  }

  void write_row(const HeadRows<const T>& rows, int64_t item, int64_t head, int64_t i, bool rotates,
                 T* y) const {
    const int64_t angles = rotates ? positions_[item * queries_.length + i] * pairs_ : 0;
    rotate_head(rows.row(item, head, i), rows.size, cosines_ + angles, sines_ + angles, rotates ? pairs_ : 0,
                options_.rotates_neighbours, y);
  }

  /// Calls `visit(item, head)`.
  template <class Visit>
  static void for_each_head(const HeadLayout& layout, const Visit& visit) {
    for (int64_t item = 0; item < layout.batch; ++item) {
      for (int64_t head = 0; head < layout.heads; ++head) visit(item, head);
    }
  }

  HeadRows<T> scratch_rows(int64_t heads, int64_t length) {
    const SmallInts shape{queries_.batch, heads, length, queries_.size};
    return {{shape, 0}, context_.scratch<T>(element_count(shape)).data()};
  }

  HeadRows<const T> rotated_queries() {
    if (!options_.rotates) return queries_;
    const HeadRows<T> rotated = scratch_rows(queries_.heads, queries_.length);
    for_each_head(queries_, [&](int64_t item, int64_t head) {
      for (int64_t i = 0; i < queries_.length; ++i)
        write_row(queries_, item, head, i, /*rotates=*/true, rotated.row(item, head, i));
    });
    return {rotated, rotated.data};
  }

  /// The keys (1) or the values (2), which are also the output of that number.
  HeadRows<const T> all_rows(size_t which) {
    const HeadRows<const T> fresh = which == 1 ? new_keys_ : operand(2);
    const bool rotates = which == 1 && options_.rotates;
    Present<T> present(context_, GroupInput::kPast + which - 1, which,
                       SmallInts{fresh.batch, fresh.heads, length_, fresh.size});
    for_each_head(fresh, [&](int64_t item, int64_t head) {
      for (int64_t i = past_; i < length_; ++i)
        std::fill_n(present.row_to_write(item, head, i), fresh.size, 0);
    });
    if (total_ > length_) return slide(fresh, rotates, present);
    for_each_head(fresh, [&](int64_t item, int64_t head) {
      for (int64_t i = 0; i < fresh.length; ++i)
        write_row(fresh, item, head, i, rotates, present.row_to_write(item, head, spans_[item].before + i));
    });
    HeadRows<const T> rows = present.rows();
    rows.length = total_;
    return rows;
  }

  /// The first new queries still see rows that the present drops, so they attend to a copy.
  HeadRows<const T> slide(const HeadRows<const T>& fresh, bool rotates, Present<T>& present) {
    const HeadRows<T> all = scratch_rows(fresh.heads, past_ + fresh.length);
    for_each_head(fresh, [&](int64_t item, int64_t head) {
      const ItemSpan& span = spans_[item];
      std::copy_n(present.rows().row(item, head, 0), span.before * all.size, all.row(item, head, 0));
      for (int64_t i = 0; i < fresh.length; ++i)
        write_row(fresh, item, head, i, rotates, all.row(item, head, span.before + i));
      std::fill(all.row(item, head, span.before + fresh.length), all.row(item, head, all.length), 0);
      for (int64_t i = span.dropped > 0 ? 0 : span.before; i < resident(span.tokens); ++i)
        std::copy_n(all.row(item, head, span.dropped + i), all.size, present.row_to_write(item, head, i));
    });
    return {all, all.data};
  }

  std::span<const kernels::KeyWindow> windows() {
    constexpr int64_t kFar = kernels::KeyWindow::kFar;
    const std::span<kernels::KeyWindow> result = context_.scratch<kernels::KeyWindow>(queries_.batch);
    for (size_t item = 0; item < result.size(); ++item) {
      const int64_t keys = spans_[item].dropped + resident(spans_[item].tokens);
      const int64_t own_key = std::max<int64_t>(keys - queries_.length, 0);
      result[item] = {.limit = keys,
                      .begin = own_key - std::min(options_.keys_before.value_or(kFar), kFar),
                      .end = own_key + options_.keys_after.value_or(kFar) + 1};
    }
    return result;
  }

  RunContext& context_;
  const AttentionOptions& options_;
  HeadRows<const T> queries_;
  HeadRows<const T> new_keys_;
  int64_t total_;
  /// The lengths of the past and of the present.
  int64_t past_;
  int64_t length_;
  std::span<ItemSpan> spans_;
  const T* cosines_ = nullptr;
  const T* sines_ = nullptr;
  int64_t pairs_ = 0;
  /// For each new token.
  std::span<int64_t> positions_;
};

}  // namespace

void infer_group_query_types(InferContext& context) {
  context.require_float(0);
  for (const size_t input : {size_t{1}, size_t{2}, GroupInput::kPast, GroupInput::kPast + 1,
                             GroupInput::kCosines, GroupInput::kSines, GroupInput::kBias}) {
    context.require_same_type(0, input);
  }
  context.require_type(GroupInput::kLastKeys, {DataType::Int32});
  context.require_type(GroupInput::kTotal, {DataType::Int32});
  context.require_type(GroupInput::kPositions, {DataType::Int64});
}

int64_t heads_in_first_input(const InferContext& context, const AttentionOptions& options) {
  return checked_add(options.query_heads, context.has_input(1) ? 0 : checked_mul(2, options.key_heads));
}

void infer_group_query_shapes(InferContext& context, const AttentionOptions& options) {
  context.require_rank(0, 3);
  HeadDims query = head_dims(context, 0, heads_in_first_input(context, options), "the query");
  query.heads = options.query_heads;
  require(!query.size.is(0), "the query's heads must not be empty");
  HeadDims key{query.batch, options.key_heads, query.length, query.size};
  if (context.has_input(1)) {
    context.require_rank(1, 3);
    // A layer that shares another's cache has no keys of its own.
    if (!conflict(context.shape(1)[1], 0)) key.length = context.shape(1)[1];
    context.require_shape(1, key.shape(/*packed=*/true), "the key");
    context.require_shape(2, key.shape(/*packed=*/true), "the value");
  }
  context.require_rank(GroupInput::kPast, 4);
  key.length = context.has_input(GroupInput::kPast) ? context.shape(GroupInput::kPast)[2] : 0;
  context.require_shape(GroupInput::kPast, key.shape(/*packed=*/false), "the past key");
  context.require_shape(GroupInput::kPast + 1, key.shape(/*packed=*/false), "the past value");
  require(!conflict(product(context.shape(GroupInput::kLastKeys)), query.batch),
          "'seqlens_k' has {} numbers, but the batch has {} items",
          product(context.shape(GroupInput::kLastKeys)), query.batch);
  context.require_scalar(GroupInput::kTotal, "'total_sequence_length'");
  if (options.rotates) check_rotation_shapes(context, query);

  const std::optional<Dims> given = context.elements(GroupInput::kTotal);
  const Dim total = given && given->size() == 1 ? given->front() : context.dim_from({GroupInput::kTotal});
  if (context.has_input(GroupInput::kBias))
    require_broadcasts_to(context, GroupInput::kBias, Dims{query.batch, query.heads, query.length, total},
                          "the bias");
  key.length = present_length(key.length, total, options);
  context.set_shape(0, query.shape(/*packed=*/true));
  context.set_shape(1, key.shape(/*packed=*/false));
  context.set_shape(2, key.shape(/*packed=*/false));
}

template <class T>
AttentionProblem<T> group_query_operands(RunContext& context, const AttentionOptions& options) {
  // The shape rule has not seen the total if no output's size depends on it.
  if (context.has_input(GroupInput::kBias) && context.input(GroupInput::kBias).rank() > 0) {
    const int64_t keys = context.input(GroupInput::kBias).shape().back();
    const auto total = context.read_scalar<int64_t>(GroupInput::kTotal);
    require(keys == 1 || keys == total, "the bias covers {} keys, but there are {}", keys, total);
  }
  return GroupQueryStep<T>(context, options).problem();
}

template AttentionProblem<float> group_query_operands(RunContext&, const AttentionOptions&);
template AttentionProblem<double> group_query_operands(RunContext&, const AttentionOptions&);

}  // namespace tercel
