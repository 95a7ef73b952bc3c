#include "cli/common/model_options.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/common/console.h"
#include "cli/common/format.h"
#include "formats/dataset/label_file.h"
#include "formats/recording/file_format.h"
#include "tercel/import.h"

namespace tercel {
namespace {

Shape parse_sizes(const std::string& text) {
  Shape shape;
  if (text.empty()) return shape;
  for (const std::string& size : split_text(text, ',')) shape.push_back(parse_whole_number(size, 0));
  return shape;
}

/// A list, or a file, which may be a pipe.
std::vector<std::string> parse_labels(const std::string& text) {
  std::error_code ignored;
  const bool is_file =
      std::filesystem::exists(text, ignored) && !std::filesystem::is_directory(text, ignored);
  if (is_file || (text.find(',') == std::string::npos && is_named_as_table(text)))
    return read_label_file(text);
  std::vector<std::string> labels = split_text(text, ',');
  for (std::string& label : labels) {
    label.erase(0, label.find_first_not_of(' '));
    label.erase(label.find_last_not_of(' ') + 1);
    if (label.empty()) throw UsageError(fmt::format("expected names between commas, but got '{}'", text));
  }
  return labels;
}

double parse_finite_number(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [stop, error] = fast_float::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc() && stop == digits.data() + digits.size() && std::isfinite(number)) return number;
  throw UsageError(fmt::format("expected a finite number, but got '{}'", text));
}

std::chrono::duration<double> parse_seconds(std::string_view text) {
  const double seconds = parse_finite_number(text);
  if (seconds < 0) throw UsageError(fmt::format("expected seconds, or 0 for no limit, but got '{}'", text));
  return std::chrono::duration<double>(seconds);
}

/// Takes a list as Python or NumPy prints it too: "[1.5, 2]" or "[1.5 2. ]".
std::vector<double> parse_number_list(const std::string& text) {
  std::string bare = text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
  std::replace_if(bare.begin(), bare.end(), [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  std::vector<double> numbers;
  for (const std::string& part : split_text(bare, ',')) {
    const std::size_t before = numbers.size();
    for (const std::string& word : split_text(part, ' ')) {
      if (!word.empty()) numbers.push_back(parse_finite_number(word));
    }
    if (numbers.size() == before) {
      throw UsageError(fmt::format("expected numbers between commas, but got '{}'", text));
    }
  }
  return numbers;
}

Option number_list_option(std::string name, std::string help, std::vector<double>& target) {
  return {std::move(name), "X[,X...]", std::move(help),
          [&target](const std::string& text) { target = parse_number_list(text); }};
}

Option preprocessing_option(const std::string& option, std::string value, std::string help,
                            PreprocessingTexts& target) {
  std::string name = option.substr(2);
  std::ranges::replace(name, '-', '_');
  return {option, std::move(value), std::move(help), [name, &target](const std::string& text) {
            try {
              Preprocessing().set(name, text);
            } catch (const Error& error) {
              throw UsageError(error.what());
            }
            target[name] = text;
          }};
}

}  // namespace

std::pair<std::string, std::string> split_at_equals(const std::string& text, std::string_view example) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos || sign == 0) {
    throw UsageError(fmt::format("expected a name and '=', as in {}, but got '{}'", example, text));
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::vector<Option> ModelOptions::around(std::vector<Option> options, std::string path_name) {
  const auto add_shape = [this](const std::string& text) {
    const auto [name, sizes] = split_at_equals(text, "image=1,3,224,224");
    edits_.shapes.emplace_back(name, parse_sizes(sizes));
  };
  const auto add_dim = [this](const std::string& text) {
    const auto [name, size] = split_at_equals(text, "batch=1");
    edits_.dims.emplace_back(name, parse_whole_number(size, 0));
  };
  const auto add_state = [this](const std::string& text) {
    const auto [input, output] = split_at_equals(text, "h=next_h");
    edits_.state.push_back({input, output});
  };
  options.insert(options.begin(), positional_option(std::move(path_name),
                                                    "An ONNX, .tflite, Keras or keras-lite file", path_));
  options.push_back({"--dim", "NAME=N", "Pin a named dimension", add_dim, Option::Count::Repeated});
  options.push_back(
      {"--shape", "NAME=N,N,...", "Pin the shape of an input", add_shape, Option::Count::Repeated});
  options.push_back({"--state", "INPUT=OUTPUT", "Feed an output back to an input in each step", add_state,
                     Option::Count::Repeated});
  options.push_back({"--labels", "A,B,...|FILE", "Name the classes",
                     [this](const std::string& text) { edits_.labels = parse_labels(text); }});
  options.push_back(number_list_option("--mean", "Subtract this from the input", edits_.normalization.mean));
  options.push_back(
      number_list_option("--std", "Then divide the input by this", edits_.normalization.deviation));
  options.push_back(number_list_option("--scale", "Multiply the output by this", edits_.normalization.scale));
  const auto add_preprocessing = [&](const char* option, const char* value, const char* help) {
    options.push_back(preprocessing_option(option, value, help, edits_.preprocessing));
  };
  add_preprocessing("--pixels", "BLACK..WHITE", "Scale pixels so, or as imagenet or caffe");
  add_preprocessing("--channels", "rgb|bgr|N", "The order of colours, or channels of sound");
  add_preprocessing("--layout", "channels-first|channels-last", "Where the channels lie, if that is unclear");
  add_preprocessing("--resize", "bilinear|bicubic|lanczos|nearest",
                    "The filter for pictures (default: bilinear)");
  add_preprocessing("--crop", "SHARE", "Cut out this share of a picture's middle");
  add_preprocessing("--sample-rate", "HZ", "Convert sound to this rate");
  add_preprocessing("--reset", "recording|window", "When a model with state starts afresh");
  options.push_back(flag_option("--allow-newer-opset", "Accept an opset newer than Tercel knows",
                                edits_.allow_newer_opset));
  return options;
}

Model ModelOptions::load() const { return edits_.applied_to(import_model(path_)); }

std::vector<Option> with_session_options(std::vector<Option> options, SessionOptions& target) {
  constexpr int kMostThreads = 1024;
  using Text = const std::string&;
  options.push_back({"--threads", "N", "Threads to use (default 0: one per core)", [&target](Text text) {
                       target.threads = static_cast<int>(parse_whole_number(text, 0, kMostThreads));
                     }});
  options.push_back({"--no-optimize", "", "Run each operator as written, without SIMD",
                     [&target](Text) { target.optimize = false; }});
  options.push_back({"--memory-budget", "SIZE", "Fail if the model needs more: 64k, 500M, 2G",
                     [&target](Text text) { target.memory_budget = parse_byte_count(text); }});
  options.push_back({"--time-limit", "SECONDS", "Fail if one run of the model takes longer",
                     [&target](Text text) { target.time_limit = parse_seconds(text); }});
  return options;
}

Session open_session(const Model& model, const SessionOptions& options) {
  Session session(model, options);
  for (const std::string& warning : session.warnings()) report_warning(warning);
  return session;
}

}  // namespace tercel
