// A tensor of attention heads is [batch, heads, length, size], or packed as [batch, length, heads * size].
#pragma once

#include <string_view>

#include "ops/operator.h"

namespace tercel {

struct HeadDims {
  Dim batch;
  Dim heads;
  Dim length;
  Dim size;

  Dims shape(bool packed) const {
    return packed ? Dims{batch, length, heads * size} : Dims{batch, heads, length, size};
  }
};

/// Checks an input of either form. `heads` is the count that an attribute gives, or 0.
HeadDims head_dims(const InferContext& context, size_t input, int64_t heads, std::string_view role);

/// A count of heads, which is positive, or 0 if the attribute is absent and not `required`.
int64_t head_count(const NodeContext& node, std::string_view name, bool required);

/// Refuses query heads that cannot share the key and value heads evenly.
void require_head_groups(const Dim& query_heads, const Dim& key_heads);

/// Where the rows lie in a tensor that `head_dims` has passed.
struct HeadLayout {
  HeadLayout(IntSpan shape, int64_t packed_heads);

  int64_t offset(int64_t item, int64_t head, int64_t row = 0) const {
    return item * item_stride + head * head_stride + row * row_stride;
  }

  /// For a tensor whose matrices have room for this many rows each.
  void leave_room(int64_t rows, bool packed) {
    item_stride = rows * heads * size;
    if (!packed) head_stride = rows * size;
  }

  int64_t batch;
  int64_t heads;
  int64_t length;
  int64_t size;
  int64_t item_stride;
  int64_t head_stride;
  int64_t row_stride;
};

}  // namespace tercel
