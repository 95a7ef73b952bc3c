#pragma once

#include <optional>

#include "kernels/int8/pool.h"
#include "ops/pool/pooling.h"
#include "ops/step_spec.h"

namespace tercel {

/// A max or average pool of floats or of unsigned bytes over [N, spatial..., C], in one or two dimensions.
struct PoolSpec {
  Pooling pooling = Pooling::Max;
  /// Without one, the pool is global.
  std::optional<Window> window;
  bool counts_padding = false;
  /// Only for an average of bytes.
  std::optional<kernels::ByteAverage> byte_average;

  /// Nothing unless `node` is one of the standard's max or average pools.
  static std::optional<PoolSpec> of(const NodeContext& node);

  Dims output_shape(const Dims& input) const;

  std::string name() const { return fmt::format("ChannelsLast{}", familiar_type()); }
  std::string_view familiar_type() const;
  Traits traits() const { return pooling == Pooling::Average && !window ? kHidesRounding : Traits(); }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const PoolSpec&) const = default;
};

}  // namespace tercel
