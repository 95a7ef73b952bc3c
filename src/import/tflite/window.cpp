#include "import/tflite/window.h"

#include <algorithm>
#include <cstring>

namespace tercel {

TfliteWindow TfliteWindow::of(const TfliteOptions& options, Ints kernel) {
  constexpr int64_t kSame = 0;
  TfliteWindow window{.kernel = std::move(kernel), .is_same = options.integer("padding") == kSame};
  for (const char axis : std::string_view("dhw").substr(3 - window.kernel.size())) {
    window.strides.push_back(options.integer(fmt::format("stride_{}", axis)));
    window.dilations.push_back(options.integer(fmt::format("dilation_{}", axis), 1));
  }
  for (const Ints& sizes : {window.kernel, window.strides, window.dilations}) {
    require(std::ranges::all_of(sizes, [](int64_t size) { return size > 0 && size <= INT32_MAX; }),
            "its filter, strides and dilations must be positive, but one is {}", list_text(to_dims(sizes)));
  }
  return window;
}

std::optional<Ints> TfliteWindow::pads(const GraphValue& image) const {
  Ints both(2 * kernel.size());
  for (size_t axis = 0; is_same && axis < kernel.size(); ++axis) {
    const Dim& size = image.shape[2 + axis];
    if (!size.known() && strides[axis] > 1 && span(axis) > 1) return std::nullopt;
    const int64_t last_start = size.known() ? (size.value() - 1) % strides[axis] : 0;
    const int64_t total = std::max<int64_t>(span(axis) - 1 - last_start, 0);
    both[axis] = total / 2;
    both[kernel.size() + axis] = total - total / 2;
  }
  return both;
}

GraphBuilder::Attributes TfliteWindow::attributes(const GraphValue& image) const {
  GraphBuilder::Attributes all{ints_attribute("kernel_shape", kernel)};
  const auto add_unless_all = [&](const char* name, const Ints& values, int64_t usual) {
    if (std::ranges::count(values, usual) < std::ssize(values)) all.push_back(ints_attribute(name, values));
  };
  add_unless_all("strides", strides, 1);
  add_unless_all("dilations", dilations, 1);
  if (const std::optional<Ints> known = pads(image)) {
    add_unless_all("pads", *known, 0);
  } else {
    all.push_back(string_attribute("auto_pad", "SAME_UPPER"));
  }
  return all;
}

GraphValue TfliteWindow::padded(GraphBuilder& graph, const GraphValue& image, const GraphValue& value) const {
  // ONNX Runtime's optimiser fails on a Pad that lists its axes.
  if (std::optional<Ints> known = pads(image)) {
    if (std::ranges::count(*known, 0) == std::ssize(*known)) return image;
    known->insert(known->begin() + std::ssize(kernel), 2, 0);
    known->insert(known->begin(), 2, 0);
    return graph.node("Pad", {image, graph.ints("pads", *known), value});
  }
  Ints reach;
  for (size_t axis = 0; axis < kernel.size(); ++axis) reach.push_back(span(axis) - 1);
  const GraphValue sizes = graph.node("Shape", {image}, {int_attribute("start", 2)});
  const GraphValue last_start =
      graph.node("Mod", {graph.node("Sub", {sizes, graph.ints("one", {1})}), graph.ints("strides", strides)});
  const GraphValue total = graph.node(
      "Max", {graph.node("Sub", {graph.ints("reach", reach), last_start}), graph.ints("zero", {0})});
  const GraphValue before = graph.node("Div", {total, graph.ints("two", {2})});
  const GraphValue none = graph.ints("none", {0, 0});
  return graph.node(
      "Pad", {image, graph.concat({none, before, none, graph.node("Sub", {total, before})}, 0), value});
}

TfliteOptions struct_options(const TfliteOperator& op, std::initializer_list<const char*> names) {
  require(op.custom_options.size() >= names.size() * sizeof(int32_t), "its options are cut short");
  TfliteOptions options;
  for (const char* name : names) {
    int32_t value = 0;
    std::memcpy(&value, &op.custom_options[options.numbers.size() * sizeof value], sizeof value);
    options.numbers[name] = {static_cast<double>(value)};
  }
  // The C interface counts paddings from 1, and the schema from 0.
  --options.numbers[*names.begin()].front();
  return options;
}

}  // namespace tercel
