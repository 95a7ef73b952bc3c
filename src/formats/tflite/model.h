// A .tflite file as plain structures. Indices have been checked, and bytes still lie in the file.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// One level of a sparse tensor. A compressed one has `segments`.
struct TfliteSparseLevel {
  std::int64_t dense_size = 0;
  std::vector<std::int64_t> segments;
  std::vector<std::int64_t> indices;
};

struct TfliteSparsity {
  std::vector<std::int64_t> traversal_order;
  std::vector<std::int64_t> block_map;
  std::vector<TfliteSparseLevel> levels;
};

struct TfliteTensor {
  std::string name;
  /// `Undefined` for a resource, and for any other type that ONNX lacks.
  DataType type = DataType::Undefined;
  Shape shape;
  /// With -1 for an open size. Many files leave it out.
  Shape shape_signature;
  /// Empty unless it is constant.
  std::span<const std::byte> data;
  /// An operator updates it in place.
  bool is_variable = false;
  std::optional<TfliteSparsity> sparsity;

  /// Empty unless it is quantised.
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  std::int64_t quantized_axis = 0;
  /// It is quantised in blocks, or in a way of its author's own.
  bool has_quantization_details = false;
};

/// An operator's settings, by name. One that has its default value may be absent.
struct TfliteOptions {
  std::map<std::string, std::vector<double>, std::less<>> numbers;
  std::map<std::string, std::string, std::less<>> texts;

  double real(std::string_view name, double fallback = 0) const;
  std::int64_t integer(std::string_view name, std::int64_t fallback = 0) const;
  bool flag(std::string_view name) const { return real(name) != 0; }
  std::vector<std::int64_t> integers(std::string_view name) const;
  std::string text(std::string_view name) const;
};

struct TfliteOperator {
  /// "CONV_2D", or a custom operator's own name.
  std::string type;
  bool is_custom = false;
  std::int64_t version = 1;
  /// Among the subgraph's tensors. An input that is left out is -1.
  std::vector<std::int64_t> inputs;
  std::vector<std::int64_t> outputs;
  TfliteOptions options;
  std::span<const std::byte> custom_options;
};

struct TfliteSubgraph {
  std::string name;
  std::vector<TfliteTensor> tensors;
  std::vector<std::int64_t> inputs;
  std::vector<std::int64_t> outputs;
  std::vector<TfliteOperator> operators;
};

/// An input's real value is (x - mean) / deviation.
struct TfliteNormalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

struct TfliteMetadata {
  std::vector<std::string> labels;
  /// By the input's position.
  std::map<std::size_t, TfliteNormalization> normalizations;
  bool takes_rgb = false;
  /// These two are 0 unless an input is sound.
  std::uint32_t sample_rate = 0;
  std::uint32_t sound_channels = 0;
};

struct TfliteModel {
  std::string description;
  /// The first is the one that runs.
  std::vector<TfliteSubgraph> subgraphs;
  /// What its signature calls its tensors, by their indices. An output may have several names.
  std::map<std::int64_t, std::string> input_names;
  std::multimap<std::int64_t, std::string> output_names;
  TfliteMetadata metadata;
  std::size_t file_bytes = 0;
};

}  // namespace tercel
