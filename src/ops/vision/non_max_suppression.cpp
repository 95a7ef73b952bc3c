#include <algorithm>
#include <cmath>

#include "base/work.h"
#include "ops/registry.h"

namespace tercel {
namespace {

struct BoxSide {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(const BoxSide& other) const { return std::min(high, other.high) - std::max(low, other.low); }
};

struct DetectionBox {
  BoxSide a;
  BoxSide b;

  float area() const { return a.length() * b.length(); }
  /// By the intersection over the union. It has no branch, since data would defeat one.
  bool overlaps(const DetectionBox& other, float most) const {
    const float along_a = a.overlap(other.a);
    const float along_b = b.overlap(other.b);
    const float shared = along_a * along_b;
    const bool meets = std::min(along_a, along_b) > 0;
    const bool exceeds = shared / (area() + other.area() - shared) > most;
    return meets & exceeds;
  }
};

struct ScoredBox {
  float score;
  int64_t index;
};

/// Fills `room` with the boxes that pass the threshold, as a heap: few of them are usually needed in order.
class BoxQueue {
 public:
  BoxQueue(std::span<const float> scores, std::optional<float> threshold, std::span<ScoredBox> room)
      : begin_(room.data()), end_(begin_) {
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      *end_ = {std::isnan(scores[i]) ? -std::numeric_limits<float>::infinity() : scores[i], i};
      end_ += !threshold || scores[i] > *threshold ? 1 : 0;
    }
    std::make_heap(begin_, end_, kComesLater);
  }

  bool empty() const { return begin_ == end_; }
  int64_t pop() {
    std::pop_heap(begin_, end_, kComesLater);
    return (--end_)->index;
  }

 private:
  static constexpr auto kComesLater = [](const ScoredBox& x, const ScoredBox& y) {
    return x.score != y.score ? x.score < y.score : x.index > y.index;
  };

  ScoredBox* begin_;
  ScoredBox* end_;
};

class NonMaxSuppression final : public Operator {
 public:
  explicit NonMaxSuppression(const NodeContext& node) : centred_(node.get_flag("center_point_box")) {}

  bool makes_outputs() const override { return true; }

  void infer_types(InferContext& context) const override {
    for (const size_t i : {kBoxes, kScores, kOverlap, kThreshold}) context.require_float(i);
    context.require_type(kLimit, {DataType::Int64});
    context.set_type(0, DataType::Int64);
    context.set_shape(0, {context.data_dim(), 3});
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(kScores, 3);
    const Dims& scores = context.shape(kScores);
    context.require_shape(kBoxes, {scores[0], scores[2], 4}, "'boxes'");
    context.require_scalar(kLimit, "'max_output_boxes_per_class'");
    context.require_scalar(kOverlap, "'iou_threshold'");
    context.require_scalar(kThreshold, "'score_threshold'");
  }

  void run(RunContext& context) const override {
    const std::vector<int64_t> selected =
        context.input(kScores).size() == 0 ? std::vector<int64_t>() : select(context);
    Tensor& y = context.allocate(0, DataType::Int64, {std::ssize(selected) / 3, 3});
    std::copy(selected.begin(), selected.end(), static_cast<int64_t*>(y.mutable_data()));
  }

 private:
  static constexpr size_t kBoxes = 0;
  static constexpr size_t kScores = 1;
  static constexpr size_t kLimit = 2;
  static constexpr size_t kOverlap = 3;
  static constexpr size_t kThreshold = 4;

  BoxSide side(float first, float second) const {
    if (centred_) return {first - second / 2, first + second / 2};
    return {std::min(first, second), std::max(first, second)};
  }

  /// A batch, a class and a box for each detection.
  std::vector<int64_t> select(RunContext& context) const {
    const auto [batches, classes, count] = split_at_axis(context.input(kScores).shape(), 1);
    const std::span<const float> boxes = context.read<float>(kBoxes);
    const std::span<const float> scores = context.read<float>(kScores);
    const auto limit = context.read_scalar<int64_t>(kLimit);
    const auto most_overlap = context.read_scalar<float>(kOverlap);
    require(most_overlap >= 0 && most_overlap <= 1, "'iou_threshold' is {}, but must be from 0 to 1",
            most_overlap);
    std::optional<float> threshold;
    if (context.has_input(kThreshold)) threshold = context.read_scalar<float>(kThreshold);

    const std::span<ScoredBox> room = context.scratch<ScoredBox>(count);
    DetectionBox* kept = context.scratch<DetectionBox>(count).data();
    std::vector<int64_t> selected;
    for (int64_t row = 0; row < batches * classes; ++row) {
      BoxQueue queue(scores.subspan(row * count, count), threshold, room);
      for (int64_t kept_count = 0; kept_count < limit && !queue.empty();) {
        const int64_t index = queue.pop();
        const float* numbers = &boxes[(row / classes * count + index) * 4];
        const DetectionBox box{side(numbers[0], numbers[2]), side(numbers[1], numbers[3])};
        const auto suppresses = [&](const DetectionBox& better) {
          return better.overlaps(box, most_overlap);
        };
        context.count_work(work_of(4, kept_count));
        if (std::any_of(kept, kept + kept_count, suppresses)) continue;
        kept[kept_count++] = box;
        selected.insert(selected.end(), {row / classes, row % classes, index});
      }
    }
    return selected;
  }

  bool centred_;
};

}  // namespace

void register_non_max_suppression(OpRegistry& registry) {
  registry.add<NonMaxSuppression>("NonMaxSuppression", {.since = 10, .inputs = {2, 5}});
}

}  // namespace tercel
