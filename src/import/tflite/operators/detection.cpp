// TFLite_Detection_PostProcess, which ends an SSD detector: it decodes boxes and suppresses those that
// overlap.
#include <cmath>

#include "formats/tflite/options.h"
#include "import/tflite/table.h"
#include "tensor/access.h"

namespace tercel {
namespace {

class DetectionPostProcess {
 public:
  explicit DetectionPostProcess(TfliteCall& call)
      : call_(call),
        graph_(call.graph),
        options_(read_flexbuffer_options(call.op.custom_options)),
        most_(options_.integer("max_detections")),
        classes_per_box_(options_.integer("max_classes_per_detection")) {
    constexpr int64_t kMostResults = 1 << 20;
    require(most_ > 0 && classes_per_box_ > 0 && most_ * classes_per_box_ <= kMostResults,
            "it must give from 1 to {} results", kMostResults);
  }

  void convert() {
    const GraphValue all_scores = graph_.squeeze(call_.real_permuted(1, {0, 1, 2}), 0);
    // Any further class comes first, and is the background.
    const int64_t classes = options_.integer("num_classes");
    require(classes > 0 && classes <= all_scores.size(1),
            "it has {} classes, but its scores have the shape {}", classes, list_text(all_scores.shape));
    const GraphValue scores = graph_.slice(all_scores, {1}, {-classes}, {INT64_MAX});
    const GraphValue boxes = decoded_boxes();
    const Detections found =
        options_.flag("use_regular_nms") ? class_by_class(boxes, scores) : by_best_class(boxes, scores);

    Tensor ranks = Tensor::zeros({most_, 1});
    for (int64_t i = 0; i < most_; ++i) ranks.set({i, 0}, static_cast<float>(i));
    const GraphValue count = graph_.cast(found.count, DataType::Float32);
    const GraphValue is_found = graph_.node("Less", {graph_.constant("ranks", ranks), count});
    const int64_t per_box = found.scores.size(1);
    const GraphValue found_boxes =
        graph_.node("Tile", {rows_of(boxes, found.anchors), graph_.ints("repeats", {1, per_box})});
    call_.set_real(graph_.reshape(as_output(found_boxes, is_found, 4), {1, most_ * classes_per_box_, 4}), 0);
    call_.set_real(as_output(graph_.cast(found.classes, DataType::Float32), is_found, 1), 1);
    call_.set_real(as_output(found.scores, is_found, 1), 2);
    call_.set_real(count, 3);
  }

 private:
  /// The first three have a row for each possible detection. Only `count` of them mean anything.
  struct Detections {
    GraphValue anchors;
    GraphValue classes;
    GraphValue scores;
    GraphValue count;
  };

  /// [anchors, 4], as the top, left, bottom and right.
  GraphValue decoded_boxes() const {
    const GraphValue codes = graph_.squeeze(call_.real_permuted(0, {0, 1, 2}), 0);
    const GraphValue anchors = call_.real_permuted(2, {0, 1});
    const auto pair_at = [&](const GraphValue& x, int64_t first) {
      return graph_.slice(x, {1}, {first}, {first + 2});
    };
    const auto unscaled = [&](int64_t first, const char* y, const char* x) {
      const std::vector scales{static_cast<float>(options_.real(y)), static_cast<float>(options_.real(x))};
      return graph_.node("Div", {pair_at(codes, first), graph_.constant("scales", vector_tensor(scales))});
    };
    const GraphValue sizes = pair_at(anchors, 2);
    const GraphValue centres = graph_.node(
        "Add", {graph_.node("Mul", {unscaled(0, "y_scale", "x_scale"), sizes}), pair_at(anchors, 0)});
    const GraphValue halves = graph_.node("Mul", {graph_.node("Exp", {unscaled(2, "h_scale", "w_scale")}),
                                                  graph_.node("Mul", {sizes, graph_.scalar("half", 0.5)})});
    return graph_.concat({graph_.node("Sub", {centres, halves}), graph_.node("Add", {centres, halves})}, 1);
  }

  /// `scores` is [classes, anchors]. Gives a row of 0, class and anchor for each box that is kept.
  GraphValue suppressed(const GraphValue& boxes, const GraphValue& scores, int64_t most_per_class) const {
    // A score that equals the threshold counts here, and not in ONNX.
    const float threshold =
        std::nextafter(static_cast<float>(options_.real("nms_score_threshold")), -HUGE_VALF);
    return graph_.node("NonMaxSuppression", {graph_.unsqueeze(boxes, {0}), graph_.unsqueeze(scores, {0}),
                                             graph_.ints("most", {most_per_class}),
                                             graph_.scalar("overlap", options_.real("nms_iou_threshold")),
                                             graph_.scalar("threshold", threshold)});
  }

  GraphValue rows_of(const GraphValue& x, const GraphValue& indices) const {
    return graph_.node("Gather", {x, indices});
  }

  GraphValue column_of(const GraphValue& x, int64_t column) const {
    return graph_.node("Gather", {x, graph_.constant("column", scalar_tensor(column))},
                       {int_attribute("axis", 1)});
  }

  /// A vector with `most_` more elements, so that it has at least as many.
  GraphValue filled_up(const GraphValue& x, const GraphValue& filler = {}) const {
    return graph_.node("Pad", {x, graph_.ints("pads", {0, most_}), filler});
  }

  Detections by_best_class(const GraphValue& boxes, const GraphValue& scores) const {
    const GraphValue kept =
        suppressed(boxes, permuted(graph_.reduce("ReduceMax", scores, {1}, true), {1, 0}), most_);
    const GraphValue anchors =
        graph_.assume_shape(graph_.slice(filled_up(column_of(kept, 2)), {0}, {0}, {most_}), {most_});
    const GraphValues best = graph_.node(
        "TopK",
        {rows_of(scores, anchors), graph_.ints("classes", {std::min(classes_per_box_, scores.size(1))})}, {},
        2);
    return {anchors, best[1], best[0], graph_.size_of(kept, 0)};
  }

  Detections class_by_class(const GraphValue& boxes, const GraphValue& scores) const {
    constexpr int64_t kUsualPerClass = 100;
    const GraphValue by_class = graph_.plain(permuted(scores, {1, 0}));
    const GraphValue kept = suppressed(
        boxes, by_class, std::min(options_.integer("detections_per_class", kUsualPerClass), most_));
    const GraphValue kept_scores = graph_.node("GatherND", {by_class, graph_.slice(kept, {1}, {1}, {3})});
    const GraphValues best = graph_.node(
        "TopK", {filled_up(kept_scores, graph_.scalar("lowest", -HUGE_VAL)), graph_.ints("most", {most_})},
        {}, 2);
    const auto of_best = [&](int64_t column) { return rows_of(filled_up(column_of(kept, column)), best[1]); };
    return {of_best(2), graph_.unsqueeze(of_best(1), {1}), graph_.unsqueeze(best[0], {1}),
            graph_.node("Min", {graph_.size_of(kept, 0), graph_.ints("most", {most_})})};
  }

  /// `rows`, with zeros where nothing was found, as one row with room for all results of `width` numbers.
  GraphValue as_output(const GraphValue& rows, const GraphValue& is_found, int64_t width) const {
    GraphValue found = graph_.node("Where", {is_found, rows, graph_.scalar("zero", 0)});
    // Each box has its own room for classes, unless they are suppressed one by one.
    if (options_.flag("use_regular_nms")) found = graph_.reshape(found, {1, product(found.shape)});
    const int64_t room = most_ * classes_per_box_ * width;
    const int64_t spare = room / found.size(0) - found.size(1);
    if (spare > 0) found = graph_.node("Pad", {found, graph_.ints("pads", {0, 0, 0, spare})});
    return graph_.reshape(found, {1, room});
  }

  TfliteCall& call_;
  GraphBuilder& graph_;
  TfliteOptions options_;
  int64_t most_;
  int64_t classes_per_box_;
};

}  // namespace

void add_tflite_detection(TfliteTable& table) {
  table.custom["TFLite_Detection_PostProcess"] = {
      [](TfliteCall& call) { DetectionPostProcess(call).convert(); }};
}

}  // namespace tercel
