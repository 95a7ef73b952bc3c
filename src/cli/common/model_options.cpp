#include "cli/common/model_options.h"

#include <fmt/format.h>

#include "cli/common/console.h"
#include "cli/common/format.h"
#include "tercel/import.h"

namespace tercel {
namespace {

/// Splits at the last '=', because a name may hold one and a size may not.
std::pair<std::string, std::string> split_pin(const std::string& text, std::string_view example) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos || sign == 0) {
    throw UsageError(fmt::format("expected a name and '=', as in {}, but got '{}'", example, text));
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

Shape parse_sizes(const std::string& text) {
  Shape shape;
  if (text.empty()) return shape;
  for (const std::string& size : split_text(text, ',')) shape.push_back(parse_whole_number(size, 0));
  return shape;
}

std::vector<std::string> parse_labels(const std::string& text) {
  std::vector<std::string> labels = split_text(text, ',');
  for (std::string& label : labels) {
    label.erase(0, label.find_first_not_of(' '));
    label.erase(label.find_last_not_of(' ') + 1);
    if (label.empty()) throw UsageError(fmt::format("expected names between commas, but got '{}'", text));
  }
  return labels;
}

}  // namespace

std::vector<Option> ModelOptions::around(std::vector<Option> options, std::string path_name) {
  const auto add_shape = [this](const std::string& text) {
    const auto [name, sizes] = split_pin(text, "image=1,3,224,224");
    shapes_.emplace_back(name, parse_sizes(sizes));
  };
  const auto add_dim = [this](const std::string& text) {
    const auto [name, size] = split_pin(text, "batch=1");
    dims_.emplace_back(name, parse_whole_number(size, 0));
  };
  options.insert(options.begin(),
                 positional_option(std::move(path_name), "A model: .onnx, .onnxtxt, .keras or .h5", path_));
  options.push_back({"--dim", "NAME=N", "Pin a named dimension", add_dim, Option::Count::Repeated});
  options.push_back(
      {"--shape", "NAME=N,N,...", "Pin the shape of an input", add_shape, Option::Count::Repeated});
  options.push_back({"--labels", "A,B,...", "Name the classes",
                     [this](const std::string& text) { labels_ = parse_labels(text); }});
  return options;
}

Model ModelOptions::load() const {
  Model model = import_model(path_);
  // Dimensions go first, because pinning a shape takes away the names in it.
  for (const auto& [name, size] : dims_) model.pin_dimension(name, size);
  for (const auto& [name, shape] : shapes_) model.pin_shape(name, shape);
  if (!labels_.empty()) model.set_labels(labels_);
  return model;
}

Option threads_option(SessionOptions& target) {
  constexpr int kMostThreads = 1024;
  return {"--threads", "N", "Threads to use (default 0: one per core)", [&target](const std::string& text) {
            target.threads = static_cast<int>(parse_whole_number(text, 0, kMostThreads));
          }};
}

Option no_optimize_option(SessionOptions& target) {
  return {"--no-optimize", "", "Run each operator as written, without SIMD",
          [&target](const std::string&) { target.optimize = false; }};
}

Session open_session(const Model& model, const SessionOptions& options) {
  Session session(model, options);
  for (const std::string& warning : session.warnings()) report_warning(warning);
  return session;
}

}  // namespace tercel
