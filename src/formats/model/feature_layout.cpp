#include "formats/model/feature_layout.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// Without the batch, and with -1 for an open size.
Shape declared_sample_shape(const Type& type) {
  Shape sample;
  if (!type.shape) return sample;
  for (const DeclaredDim& dim : *type.shape) sample.push_back(dim.size.value_or(-1));
  if (sample.size() > 1) sample.erase(sample.begin());
  return sample;
}

bool is_fixed_sample(const Shape& sample) {
  return std::all_of(sample.begin(), sample.end(), [](int64_t size) { return size > 0; });
}

/// The shape of the constant for each length of list that has one meaning.
std::map<int64_t, Shape> feature_layouts(const Shape& sample, int64_t channels) {
  std::map<int64_t, Shape> layouts{{1, {}}};
  if (sample.empty()) return layouts;
  const auto is_unique = [&](int64_t size) {
    return size > 0 && std::count(sample.begin(), sample.end(), size) == 1;
  };
  if (is_unique(sample.back())) layouts.emplace(sample.back(), Shape{sample.back()});
  if (is_unique(sample.front())) {
    Shape channels_first(sample.size(), 1);
    channels_first.front() = sample.front();
    layouts.emplace(sample.front(), channels_first);
  }
  if (!is_fixed_sample(sample)) return layouts;
  layouts.emplace(element_count(sample), sample);
  if (sample.size() == 1 && channels > 0 && sample.front() % channels == 0) layouts.emplace(channels, sample);
  return layouts;
}

[[noreturn]] void fail_feature_count(int64_t count, const ValueDecl& value, const Shape& sample,
                                     const std::map<int64_t, Shape>& layouts) {
  std::vector<std::string> lengths;
  lengths.reserve(layouts.size());
  for (const auto& [length, shape] : layouts) lengths.push_back(std::to_string(length));
  const bool is_ambiguous = std::count(sample.begin(), sample.end(), count) > 1;
  std::string advice = value.type.shape && is_fixed_sample(sample) ? "" : ", or pin the open sizes";
  // Only the user knows whether a flat row goes step by step, or sensor by sensor.
  if (advice.empty() && sample.size() == 1 && count > 0 && sample.front() % count == 0) {
    advice = fmt::format(". If a row is {0} steps of {1} readings, repeat the list {0} times",
                         sample.front() / count, count);
  }
  fail(ErrorCode::InvalidArgument, "{} numbers {} '{}'{}; give {}{}", count,
       is_ambiguous ? "could mean more than one axis of" : "do not fit", value.name,
       sample.empty() ? "" : fmt::format(", whose samples have the shape {}", list_text(sample)),
       join(lengths, " or "), advice);
}

}  // namespace

Tensor lay_out_features(const std::vector<double>& numbers, const ValueDecl& value, int64_t channels) {
  const Shape sample = declared_sample_shape(value.type);
  const std::map<int64_t, Shape> layouts = feature_layouts(sample, channels);
  const auto layout = layouts.find(std::ssize(numbers));
  if (layout == layouts.end()) fail_feature_count(std::ssize(numbers), value, sample, layouts);
  Tensor features = Tensor::zeros(layout->second, DataType::Float64);
  const std::span<double> values = features.mutable_values<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = numbers[i % numbers.size()];
  return features;
}

}  // namespace tercel
