#include "ops/attention/heads.h"

namespace tercel {

HeadDims head_dims(const InferContext& context, size_t input, int64_t heads, std::string_view role) {
  const Dims& shape = context.shape(input);
  if (shape.size() == 4) {
    require(heads == 0 || !conflict(shape[1], heads), "{} has {} heads, but the attribute says {}", role,
            shape[1], heads);
    return {shape[0], shape[1], shape[2], shape[3]};
  }
  if (shape.size() != 3) reject("{} must have rank 3 or 4, but has shape {}", role, list_text(shape));
  require(heads > 0, "{} has rank 3, so an attribute must give its number of heads", role);
  const Dim size = floor_div(shape[2], Dim(heads));
  require(!conflict(size * heads, shape[2]), "{} has width {}, which does not divide into {} heads", role,
          shape[2], heads);
  return {shape[0], heads, shape[1], size};
}

int64_t head_count(const NodeContext& node, std::string_view name, bool required) {
  const int64_t count = required ? node.get_int(name) : node.get_int(name, 0);
  require(count >= (required ? 1 : 0), "'{}' must be positive, but is {}", name, count);
  return count;
}

void require_head_groups(const Dim& query_heads, const Dim& key_heads) {
  if (!query_heads.known() || !key_heads.known()) return;
  require(query_heads.value() > 0 && key_heads.value() > 0 && query_heads.value() % key_heads.value() == 0,
          "the {} query heads must be a positive multiple of the {} key and value heads", query_heads,
          key_heads);
}

HeadLayout::HeadLayout(IntSpan shape, int64_t packed_heads)
    : batch(shape[0]),
      heads(shape.size() == 3 ? packed_heads : shape[1]),
      length(shape[shape.size() - 2]),
      size(shape.size() == 3 ? shape[2] / heads : shape[3]),
      item_stride(checked_mul(checked_mul(heads, length), size)),
      head_stride(shape.size() == 3 ? size : checked_mul(length, size)),
      row_stride(shape.back()) {}

}  // namespace tercel
