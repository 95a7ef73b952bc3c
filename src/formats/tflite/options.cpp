#include "formats/tflite/options.h"

#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "base/error.h"

namespace tercel {
namespace {

struct OptionField {
  enum class Kind { Byte, Int, Float, Ints, Text, Unused };

  std::string_view name;
  Kind kind = Kind::Int;
};

/// The fields of each table in the schema's union BuiltinOptions, by its tag and then by their ids.
std::map<int, std::vector<OptionField>> option_layouts() {
  using enum OptionField::Kind;
  const OptionField padding{"padding", Byte};
  const OptionField activation{"activation", Byte};
  const OptionField asymmetric{"asymmetric_quantize_inputs", Byte};
  const OptionField align_corners{"align_corners", Byte};
  const OptionField half_pixel{"half_pixel_centers", Byte};
  const OptionField unused{"", Unused};
  return {
      {1, {padding, {"stride_w"}, {"stride_h"}, activation, {"dilation_w"}, {"dilation_h"}}},
      {2,
       {padding,
        {"stride_w"},
        {"stride_h"},
        {"depth_multiplier"},
        activation,
        {"dilation_w"},
        {"dilation_h"}}},
      {5, {padding, {"stride_w"}, {"stride_h"}, {"filter_w"}, {"filter_h"}, activation}},
      {6, {{"rank"}, activation, asymmetric}},
      {8, {activation, {"weights_format", Byte}, {"keep_num_dims", Byte}, asymmetric}},
      {9, {{"beta", Float}}},
      {10, {{"axis"}, activation}},
      {11, {activation}},
      {12, {activation}},
      {15, {unused, unused, align_corners, half_pixel}},
      {17, {{"new_shape", Ints}}},
      {19, {{"block_size"}}},
      {21, {activation}},
      {23, {{"axis"}, {"batch_dims"}}},
      {27, {{"keep_dims", Byte}}},
      {28, {activation}},
      {29, {activation}},
      {30, {{"squeeze_dims", Ints}}},
      {32,
       {{"begin_mask"},
        {"end_mask"},
        {"ellipsis_mask"},
        {"new_axis_mask"},
        {"shrink_axis_mask"},
        {"offset", Byte}}},
      {49, {padding, {"stride_w"}, {"stride_h"}, activation}},
      {59, {unused, {"axis"}}},
      {61, {{"axis"}}},
      {64, {unused, {"axis"}}},
      {71,
       {activation,
        {"cell_clip", Float},
        {"proj_clip", Float},
        {"time_major", Byte},
        asymmetric,
        {"diagonal_recurrent_tensors", Byte}}},
      {74, {align_corners, half_pixel}},
      {75, {{"alpha", Float}}},
      {77, {{"mode", Byte}}},
      {92, {{"then_subgraph"}, {"else_subgraph"}}},
      {93, {{"cond_subgraph"}, {"body_subgraph"}}},
      {94, {{"block_size"}}},
      {101, {{"adj_x", Byte}, {"adj_y", Byte}, asymmetric}},
      {102, {{"exclusive", Byte}, {"reverse", Byte}}},
      {103, {{"init_subgraph"}}},
      {106,
       {padding,
        {"stride_d"},
        {"stride_w"},
        {"stride_h"},
        activation,
        {"dilation_d"},
        {"dilation_w"},
        {"dilation_h"}}},
      {111, {{"container", Text}, {"shared_name", Text}}},
      {116, {{"approximate", Byte}}},
  };
}

void read_option(const FlatTable& table, int id, const OptionField& field, TfliteOptions& options) {
  using enum OptionField::Kind;
  const std::string name(field.name);
  const auto keep = [&](const auto& number) {
    if (number) options.numbers[name] = {static_cast<double>(*number)};
  };
  switch (field.kind) {
    case Byte: return keep(table.scalar<std::int8_t>(id, name));
    case Int: return keep(table.scalar<std::int32_t>(id, name));
    case Float: return keep(table.scalar<float>(id, name));
    case Ints: options.numbers[name] = table.numbers<std::int32_t, double>(id, name); return;
    case Text: options.texts[name] = table.text(id, name); return;
    case Unused: return;
  }
}

template <class Vector>
std::vector<double> flexbuffer_numbers(const Vector& items) {
  std::vector<double> numbers;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].IsNumeric()) numbers.push_back(items[i].AsDouble());
  }
  return numbers;
}

std::int64_t whole_option(std::string_view name, double number) {
  if (!(std::abs(number) <= 0x1p31)) fail(ErrorCode::InvalidModel, "its option {} is {}", name, number);
  return static_cast<std::int64_t>(number);
}

}  // namespace

double TfliteOptions::real(std::string_view name, double fallback) const {
  const auto found = numbers.find(name);
  return found == numbers.end() || found->second.empty() ? fallback : found->second.front();
}

std::int64_t TfliteOptions::integer(std::string_view name, std::int64_t fallback) const {
  return whole_option(name, real(name, static_cast<double>(fallback)));
}

std::vector<std::int64_t> TfliteOptions::integers(std::string_view name) const {
  std::vector<std::int64_t> list;
  if (const auto found = numbers.find(name); found != numbers.end()) {
    for (const double number : found->second) list.push_back(whole_option(name, number));
  }
  return list;
}

std::string TfliteOptions::text(std::string_view name) const {
  const auto found = texts.find(name);
  return found == texts.end() ? "" : found->second;
}

TfliteOptions read_builtin_options(const FlatTable& op) {
  // In the schema's second union.
  constexpr int kCompositeTag = 21;
  static const std::map<int, std::vector<OptionField>> layouts = option_layouts();
  TfliteOptions options;
  if (op.scalar<std::uint8_t>(11, "options type") == kCompositeTag) {
    if (const auto table = op.table(12, "options"))
      read_option(*table, 1, {"decomposition_subgraph"}, options);
  }
  const auto layout = layouts.find(op.scalar<std::uint8_t>(3, "options type").value_or(0));
  const std::optional<FlatTable> table = layout == layouts.end() ? std::nullopt : op.table(4, "options");
  for (int id = 0; table && id < std::ssize(layout->second); ++id)
    read_option(*table, id, layout->second[id], options);
  return options;
}

TfliteOptions read_flexbuffer_options(std::span<const std::byte> bytes) {
  // Values may share what they point to, so the work can be the square of the size.
  constexpr std::size_t kMostBytes = 4096;
  if (bytes.size() > kMostBytes)
    fail(ErrorCode::Unsupported, "its options take {} bytes, but the limit is {}", bytes.size(), kMostBytes);
  // The copy is aligned.
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::vector<std::uint8_t> copy(start, start + bytes.size());
  std::vector<std::uint8_t> visited;
  if (copy.empty() || !flexbuffers::VerifyBuffer(copy.data(), copy.size(), &visited) ||
      !flexbuffers::GetRoot(copy).IsMap()) {
    fail(ErrorCode::InvalidModel, "its options are no valid FlexBuffer map");
  }
  const flexbuffers::Map map = flexbuffers::GetRoot(copy).AsMap();
  TfliteOptions options;
  for (std::size_t i = 0; i < std::min(map.Keys().size(), map.size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    options.numbers[map.Keys()[i].AsKey()] =
        value.IsBool() || value.IsNumeric() ? std::vector{value.AsDouble()}
        : value.IsFixedTypedVector()        ? flexbuffer_numbers(value.AsFixedTypedVector())
        : value.IsTypedVector()             ? flexbuffer_numbers(value.AsTypedVector())
                                            : flexbuffer_numbers(value.AsVector());
  }
  return options;
}

}  // namespace tercel
