// The weights of a float product that are stored in 8 or 16 bits, as kernels/narrow.c reads them.
#pragma once

#include <span>
#include <vector>

#include "codegen/layer_builder.h"
#include "steps/fused.h"

namespace tercel {

class NarrowWeights {
 public:
  /// For a step with a row of `stored` values for each of its `filters`. They are before zero points and
  /// scales.
  NarrowWeights(const NodeContext& node, std::span<const float> stored, int64_t filters);

  /// False for floats, for what the kernels cannot widen, and if floats would take no more flash.
  bool stay_narrow() const { return stay_narrow_; }
  /// A row for each filter.
  std::vector<float> as_floats() const;

  CName format() const;
  int64_t block_words() const;
  /// Adds the block for the filters from `first` up to `end`, or four of them. It has each row's weights in
  /// `order`.
  void add_block(int64_t first, int64_t end, std::span<const int64_t> order,
                 std::vector<int32_t>& words) const;

 private:
  float scale(int64_t filter) const;
  int32_t zero_point(int64_t filter) const;
  /// What is taken from each byte and zero point to make them signed.
  int32_t shift() const { return type_ == DataType::UInt8 ? 128 : 0; }
  uint32_t bits_of(float weight) const;

  const WeightScales& scales_;
  std::span<const float> stored_;
  std::vector<float> bias_;
  DataType type_;
  int64_t depth_;
  bool has_zero_points_ = false;
  bool stay_narrow_ = false;
};

}  // namespace tercel
