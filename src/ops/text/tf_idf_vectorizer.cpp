#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/work.h"
#include "ops/common/number_index.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class TfIdfVectorizer final : public Operator {
 public:
  explicit TfIdfVectorizer(const NodeContext& node)
      : mode_(node.get_choice<Mode>("mode", {"TF", "IDF", "TFIDF"})),
        shortest_(node.get_int("min_gram_length")),
        longest_(node.get_int("max_gram_length")),
        most_skipped_(node.get_int("max_skip_count")),
        columns_(node.get_ints("ngram_indexes")),
        weights_(node.get_floats("weights")) {
    require(shortest_ >= 1 && longest_ >= shortest_,
            "min_gram_length must be from 1 to max_gram_length, but they are {} and {}", shortest_, longest_);
    require(most_skipped_ >= 0, "max_skip_count must not be negative, but is {}", most_skipped_);
    for (const int64_t column : columns_) {
      require(column >= 0, "ngram_indexes must not be negative, but holds {}", column);
      width_ = std::max(width_, checked_add(column, 1));
    }
    if (mode_ == Mode::Tf || weights_.empty()) weights_.assign(columns_.size(), 1);
    require(weights_.size() >= columns_.size(),
            "weights must have a value for each of {} n-grams, but has {}", columns_.size(), weights_.size());
    add_ngrams(read_pool(node), node.get_ints("ngram_counts"));
  }

  void infer_types(InferContext& context) const override {
    if (words_.empty()) {
      context.require_type(0, {DataType::Int32, DataType::Int64});
    } else {
      context.require_type(0, {DataType::String});
    }
    context.set_type(0, DataType::Float32);
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& shape = context.shape(0);
    if (shape.size() > 2) reject("the input must have shape [C] or [N, C], but has {}", list_text(shape));
    context.set_shape(0, shape.size() == 2 ? Dims{shape.front(), width_} : Dims{Dim(width_)});
  }

  void run(RunContext& context) const override {
    const IntSpan tokens = read_tokens(context);
    const std::span<double> y = context.write<double>(0);
    std::fill(y.begin(), y.end(), 0.0);
    const int64_t rows = std::ssize(y) / width_;
    const int64_t length = std::ssize(tokens) / rows;
    for (int64_t row = 0; row < rows; ++row)
      count_ngrams(context, tokens.subspan(row * length, length), y.subspan(row * width_, width_));
  }

 private:
  enum class Mode { Tf, Idf, TfIdf };
  static constexpr int64_t kNone = -1;

  /// Words are numbered, so that the rest deals with integers alone.
  std::vector<int64_t> read_pool(const NodeContext& node) {
    std::vector<int64_t> pool = node.get_ints("pool_int64s");
    const std::vector<std::string> words = node.get_strings("pool_strings");
    require(pool.empty() != words.empty(), "exactly one of pool_int64s and pool_strings must be given");
    for (const std::string& word : words)
      pool.push_back(words_.emplace(word, std::ssize(words_)).first->second);
    return pool;
  }

  void add_ngrams(IntSpan pool, IntSpan starts) {
    first_tokens_ = NumberIndex(std::ssize(pool));
    int64_t added = 0;
    for (int64_t length = 1; length <= std::ssize(starts); ++length) {
      const int64_t start = starts[length - 1];
      const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
      require(start >= 0 && start <= end && end <= std::ssize(pool) && (end - start) % length == 0,
              "ngram_counts puts the {}-grams from {} to {}, which does not suit a pool of {}", length, start,
              end, pool.size());
      for (int64_t first = start; first < end; first += length) {
        require(added < std::ssize(columns_), "ngram_indexes has {} values, but the pool has more n-grams",
                added);
        add_ngram(pool.subspan(first, length), added++);
      }
    }
  }

  void add_ngram(IntSpan tokens, int64_t number) {
    int64_t prefix = 0;
    for (const int64_t token : tokens) {
      const auto [edge, is_new] = longer_.emplace(std::pair(prefix, token), std::ssize(ngrams_));
      if (is_new) ngrams_.push_back(kNone);
      if (prefix == 0) first_tokens_.set(token, edge->second);
      prefix = edge->second;
    }
    require(ngrams_[prefix] == kNone, "the pool holds one {}-gram twice", tokens.size());
    ngrams_[prefix] = number;
  }

  IntSpan read_tokens(RunContext& context) const {
    if (words_.empty()) return context.read<int64_t>(0);
    const std::span<const std::string> words = context.input(0).values<std::string>();
    const std::span<int64_t> tokens = context.scratch<int64_t>(std::ssize(words));
    for (size_t i = 0; i < words.size(); ++i) {
      const auto found = words_.find(words[i]);
      tokens[i] = found == words_.end() ? kNone : found->second;
    }
    return tokens;
  }

  int64_t longer_prefix(const RunContext& context, int64_t prefix, int64_t token) const {
    if (prefix == 0) return first_tokens_.find(token);
    constexpr double kLookUpWork = 8;
    context.count_work(kLookUpWork);
    const auto edge = longer_.find({prefix, token});
    return edge == longer_.end() ? NumberIndex::kAbsent : edge->second;
  }

  void count_ngrams(const RunContext& context, IntSpan tokens, std::span<double> counts) const {
    const int64_t size = std::ssize(tokens);
    for (int64_t skipped = 0; skipped <= (longest_ > 1 ? most_skipped_ : 0) && skipped < size; ++skipped) {
      context.count_work(work_of(size));
      // A single token is the same whatever is skipped, and counts once.
      const int64_t shortest = skipped == 0 ? shortest_ : std::max<int64_t>(shortest_, 2);
      for (int64_t first = 0; first < size; ++first) {
        int64_t prefix = 0;
        for (int64_t length = 1, at = first; length <= longest_ && at < size; ++length, at += skipped + 1) {
          prefix = longer_prefix(context, prefix, tokens[at]);
          if (prefix == NumberIndex::kAbsent) break;
          const int64_t ngram = ngrams_[prefix];
          if (length < shortest || ngram == kNone) continue;
          double& count = counts[columns_[ngram]];
          count = weights_[ngram] + (mode_ == Mode::Idf ? 0 : count);
        }
      }
    }
  }

  Mode mode_;
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skipped_;
  /// Both have an entry for each n-gram of the pool.
  std::vector<int64_t> columns_;
  std::vector<float> weights_;
  int64_t width_ = 0;
  std::unordered_map<std::string, int64_t> words_;
  /// A trie: from a prefix and the next token to a longer prefix, and from a prefix to its n-gram.
  std::map<std::pair<int64_t, int64_t>, int64_t> longer_;
  std::vector<int64_t> ngrams_{kNone};
  /// The trie's first level again, as most searches end there.
  NumberIndex first_tokens_;
};

}  // namespace

void register_tf_idf_vectorizer(OpRegistry& registry) {
  registry.add<TfIdfVectorizer>("TfIdfVectorizer", {.since = 9});
}

}  // namespace tercel
