#include "profile/join/input_sizes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "profile/join/shell_word.h"
#include "profile/tensor_list.h"

namespace tercel {
namespace {

constexpr int64_t kHiddenSize = -1;

/// A task's input shapes as the model would have them. Those that cannot be told are absent.
std::vector<std::optional<Shape>> shapes_in_model_order(const TaskRow& task, const TextPool& texts) {
  std::vector<std::optional<Shape>> found;
  std::string_view formats = texts[task.inputs.formats];
  for (std::string_view shapes = texts[task.inputs.shapes]; !shapes.empty();) {
    std::optional<Shape> shape = listed_shape(take_listed(shapes));
    const std::string_view format = take_listed(formats);
    if (shape && shape->size() == 5 && format.starts_with("NC1HWC0")) {
      shape = Shape{(*shape)[0], kHiddenSize, (*shape)[2], (*shape)[3]};
    } else if (!format.empty() && !is_plain_format(format)) {
      shape.reset();
    }
    found.push_back(std::move(shape));
  }
  return found;
}

bool could_have_shape(const Dims& dims, const Shape& seen) {
  return std::equal(dims.begin(), dims.end(), seen.begin(), seen.end(),
                    [](const Dim& dim, int64_t size) { return size == kHiddenSize || !conflict(dim, size); });
}

/// Only the first input keeps its place when others are folded away or fused in, so a later one must be the
/// only shape that fits.
const Shape* shape_at_port(const Dims& dims, size_t port, std::span<const std::optional<Shape>> shapes) {
  const Shape* found = nullptr;
  for (const std::optional<Shape>& shape : port == 0 ? shapes.first(1) : shapes.subspan(1)) {
    if (!shape || !could_have_shape(dims, *shape)) continue;
    if (found != nullptr && *found != *shape) return nullptr;
    found = &*shape;
  }
  return found;
}

}  // namespace

InputSizes::Key InputSizes::key_of(const Cause& cause) {
  return is_placeholder_name(cause.dimension) ? Key{cause.subject, cause.axis} : Key{cause.dimension, -1};
}

bool InputSizes::is_input(const std::string& value) const {
  const Causes causes = shape_causes(analysis_.facts.at(value));
  return !causes.empty() && causes.front().kind != Cause::Kind::Data && causes.front().subject == value;
}

void InputSizes::observe(const Node& node, const TaskRow& task) {
  constexpr size_t kMostPorts = 8;
  const std::vector<std::optional<Shape>> shapes = shapes_in_model_order(task, table_.texts);
  if (shapes.empty()) return;
  // Rewrites may have given any other value a layout that the profile does not name.
  const bool is_as_written = !table_.run && table_.texts[task.name] == node.name;
  for (size_t port = 0; port < std::min(node.inputs.size(), kMostPorts); ++port) {
    const auto fact = analysis_.facts.find(node.inputs[port]);
    if (fact == analysis_.facts.end()) continue;
    const std::optional<Dims>& dims = fact->second.shape;
    if (!dims || !(is_as_written || is_input(fact->first))) continue;
    if (const Shape* seen = shape_at_port(*dims, port, shapes)) record(*dims, *seen);
  }
}

void InputSizes::record(const Dims& dims, const Shape& seen) {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].known() || seen[axis] == kHiddenSize) continue;
    for (const Cause& cause : dims[axis].causes()) {
      if (cause.kind != Cause::Kind::InputDimension) continue;
      const std::optional<Dims>& input = analysis_.facts.at(cause.subject).shape;
      if (!input || (*input)[static_cast<size_t>(cause.axis)] != dims[axis]) continue;
      std::optional<int64_t>& size = sizes_.try_emplace(key_of(cause), seen[axis]).first->second;
      if (size != seen[axis]) size.reset();
    }
  }
}

std::string InputSizes::sizes_text(const ValueInfo& input) const {
  if (!input.shape) return "<sizes>";
  std::vector<std::string> sizes;
  for (const Dim& dim : *input.shape) {
    if (dim.known()) {
      sizes.push_back(dim.to_string());
      continue;
    }
    const Key key = key_of(dim.causes().front());
    const auto found = sizes_.find(key);
    const std::optional<int64_t> size = found == sizes_.end() ? std::nullopt : found->second;
    sizes.push_back(size ? std::to_string(*size) : fmt::format("<{}>", key.second < 0 ? key.first : "size"));
  }
  return join(sizes, ",");
}

void InputSizes::write_options(ModelMatch& match) const {
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  for (const ValueDecl& input : analysis_.graph.inputs) {
    const ValueInfo& info = analysis_.facts.at(input.name);
    if (input.type.kind != TypeKind::Tensor || static_shape(info)) continue;
    const std::string sizes = sizes_text(info);
    ours.push_back((input.name.starts_with('-') ? "--shape=" : "--shape ") +
                   shell_word(input.name + "=" + sizes));
    theirs.push_back(input.name + ":" + sizes);
  }
  if (ours.empty()) return;
  match.tercel_options = join(ours, " ");
  const std::string list = join(theirs, ";");
  const bool expands = list.find_first_of("\"$`\\!") != std::string::npos;
  match.atc_options = "--input_shape=" + (expands ? shell_word(list) : '"' + list + '"');
}

}  // namespace tercel
