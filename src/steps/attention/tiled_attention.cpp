#include "steps/attention/tiled_attention.h"

#include <algorithm>

#include "tensor/shape.h"

namespace tercel {
namespace {

/// For more queries than this against the same keys, packing them saves more time than it takes.
/// In place, each product ends in a sum across a vector, which weighs more in a small head.
int64_t most_unpacked_queries(int64_t depth) { return std::min<int64_t>(depth / 4, 16); }

/// For `parallel_for`: a block of queries against all keys.
int64_t cost_of_attending(int64_t queries, const kernels::AttentionHead& head) {
  // For a small head, nearly all the work is to weigh each score, and to fill vectors that are mostly empty.
  constexpr int64_t kScoreCost = 64;
  // Fetching the keys and values takes about as long as this many more queries.
  constexpr int64_t kFetchCost = 4;
  return (queries + kFetchCost) * head.key_count * (2 * (head.depth + head.value_size) + kScoreCost);
}

/// How many query heads along the last leading axis share their keys, values and window.
int64_t heads_in_group(const TiledAttention& attention) {
  const size_t axis = attention.leading.size() - 1;
  const bool shares = attention.keys.strides[axis] == 0 && attention.values.strides[axis] == 0 &&
                      (axis > 0 || attention.windows.empty());
  return shares ? attention.leading[axis] : 1;
}

/// The heads as the kernel takes them. For a single query, the heads of a group become the queries of one
/// head, so that one pass over the keys and values serves them all.
class KernelHeads {
 public:
  explicit KernelHeads(const TiledAttention& attention)
      : attention_(attention),
        group_(heads_in_group(attention)),
        merges_group_(attention.query_count == 1 && group_ > 1),
        axes_(IntSpan(attention.leading).first(attention.leading.size() - (merges_group_ ? 1 : 0))) {}

  int64_t count() const { return element_count(axes_); }

  kernels::AttentionHead at(int64_t number) const {
    const TiledAttention& a = attention_;
    SmallInts index(axes_.size());
    for (size_t axis = axes_.size(); axis-- > 0; number /= axes_[axis]) index[axis] = number % axes_[axis];
    const size_t rows = a.leading.size();
    const size_t query_rows = axes_.size();
    kernels::AttentionHead head{
        .query_count = merges_group_ ? group_ : a.query_count,
        .key_count = a.key_count,
        .depth = a.depth,
        .value_size = a.value_size,
        .rule = a.rule,
        .window = a.windows.empty() ? kernels::KeyWindow{.limit = a.key_count} : a.windows[index[0]],
        .queries = matrix(a.queries, index, query_rows),
        .output = matrix(a.output, index, query_rows),
        .keys = matrix(a.keys, index, rows),
        .values = matrix(a.values, index, rows),
        .condition = matrix(a.condition, index, query_rows),
        .bias = matrix(a.bias, index, query_rows),
        .padding = matrix(a.padding, index, query_rows),
        .report = matrix(a.report, index, query_rows)};
    if (merges_group_) head.window.step = 0;
    const bool has_few_queries =
        a.query_count == 1 || a.query_count * group_ <= most_unpacked_queries(a.depth);
    head.is_packed = !has_few_queries || !kernels::can_attend_unpacked(head);
    return head;
  }

 private:
  template <class T>
  static kernels::StridedMatrix<T> matrix(const MatrixStack<T>& stack, IntSpan index, size_t row_axis) {
    if (stack.strides.empty()) return {};
    return {stack.data ? stack.data + offset_at(index, stack.strides) : nullptr, stack.strides[row_axis],
            stack.strides.back()};
  }

  const TiledAttention& attention_;
  int64_t group_;
  bool merges_group_;
  IntSpan axes_;
};

}  // namespace

void run_tiled_attention(const TiledAttention& attention, RunContext& run) {
  WatchedPool& pool = run.pool();
  const KernelHeads heads(attention);
  const kernels::AttentionHead sizes = heads.at(0);
  const int64_t queries = sizes.query_count;
  // Merged groups may be fewer than the threads, and are then split again.
  const int64_t parts = attention.query_count == 1 ? ceil_div(pool.threads(), heads.count()) : 1;
  const int64_t rows = std::min(ceil_div(queries, parts), kernels::kAttentionRows);
  const int64_t blocks = ceil_div(queries, rows);
  const int64_t floats = kernels::attention_floats(sizes);
  float* memory = run.scratch<float>(checked_mul(floats, pool.threads())).data();
  // A thread that gets more queries for the keys that it has just packed need not pack them again.
  const int64_t blocks_per_packing = blocks * (attention.query_count == 1 ? 1 : heads_in_group(attention));
  const std::span<int64_t> packed = run.scratch<int64_t>(pool.threads());
  std::fill(packed.begin(), packed.end(), -1);

  pool.parallel_for(heads.count() * blocks, cost_of_attending(rows, sizes),
                    [&](int64_t begin, int64_t end, int thread) {
                      float* own = memory + thread * floats;
                      for (int64_t item = begin; item < end; ++item) {
                        const kernels::AttentionHead head = heads.at(item / blocks);
                        if (head.is_packed && packed[thread] != item / blocks_per_packing) {
                          kernels::pack_keys_and_values(head, own);
                          packed[thread] = item / blocks_per_packing;
                        }
                        const int64_t first = item % blocks * rows;
                        kernels::attend(head, own, first, std::min(rows, queries - first));
                      }
                    });
}

}  // namespace tercel
