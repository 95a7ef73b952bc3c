// ONNX Runtime's Gather from a table that is quantised in blocks.

#include <algorithm>

#include "ops/common/broadcast.h"
#include "ops/quantize/stored_blocks.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class GatherBlockQuantized final : public Operator {
 public:
  explicit GatherBlockQuantized(const NodeContext& node)
      : is_packed_(node.type(0) == DataType::UInt8),
        bits_(node.get_int("bits", 4)),
        block_(node.get_int("block_size", 128)),
        gather_axis_(node.get_int("gather_axis", 0)),
        block_axis_(node.get_int("quantize_axis", 1)) {
    require(!is_packed_ || bits_ == 2 || bits_ == 4 || bits_ == 8, "'bits' is {}, but must be 2, 4 or 8",
            bits_);
    require(block_ >= (is_float(node.type(0)) ? 0 : 1), "'block_size' is {}, but must be positive", block_);
  }

  void infer_types(InferContext& context) const override {
    using enum DataType;
    const DataType stored = context.type(0);
    require(
        stored == UInt8 || stored == Int4 || stored == UInt4 || (is_float(stored) && bit_width(stored) <= 8),
        "the table holds {}, but must hold uint8, int4, uint4 or floats of up to 8 bits", stored);
    require(!is_float(stored) || !context.has_input(kZeroPoints), "a table of floats has no zero points");
    context.require_type(kIndices, {Int32, Int64});
    context.require_type(kScales, {Float32, Float16, BFloat16});
    context.require_same_type(0, kZeroPoints);
    context.set_type(0, context.type(kScales));
  }

  void infer_shapes(InferContext& context) const override {
    Dims table = context.shape(0);
    const int64_t gathered = resolve_axis(gather_axis_, context.rank(0));
    table.back() = table.back() * per_byte();
    Dims scales = table;
    Dim& blocks = scales[resolve_axis(block_axis_, context.rank(0))];
    blocks = block_ == 0 ? 1 : ceil_div(blocks, Dim(block_));
    context.require_rank(kScales, context.rank(0));
    if (is_float(context.type(0))) {
      require_broadcasts_to(context, kScales, scales, "the scales");
    } else {
      context.require_shape(kScales, scales, "the scales");
    }
    scales.back() = ceil_div(scales.back(), Dim(per_byte()));
    context.require_shape(kZeroPoints, scales, "the zero points");
    const Dims& indices = context.shape(kIndices);
    table.insert(table.erase(table.begin() + gathered), indices.begin(), indices.end());
    context.set_shape(0, std::move(table));
  }

  void run(RunContext& context) const override {
    SmallInts table{IntSpan(context.input(0).shape())};
    table.back() *= per_byte();
    const int64_t gathered = resolve_axis(gather_axis_, std::ssize(table));
    const auto [outer, length, inner] = split_at_axis(table, gathered);
    const IntSpan indices = context.read<int64_t>(kIndices);
    float* y = context.write<float>(0).data();
    for (int64_t slice = 0; slice < outer; ++slice) {
      for (const int64_t index : indices) {
        // Unlike Gather, it gives zeros for an index that is out of range.
        const bool is_inside = index >= -length && index < length;
        const int64_t first = is_inside ? (slice * length + (index < 0 ? index + length : index)) * inner : 0;
        for (int64_t i = 0; i < inner; ++i) *y++ = is_inside ? real_element(context, table, first + i) : 0;
      }
    }
  }

 private:
  static constexpr size_t kIndices = 1;
  static constexpr size_t kScales = 2;
  static constexpr size_t kZeroPoints = 3;

  int64_t per_byte() const { return is_packed_ ? 8 / bits_ : 1; }

  static float float_at(const Tensor& tensor, int64_t position) {
    float value = 0;
    convert_elements(tensor.type(), skip_elements(tensor.type(), tensor.data(), position), DataType::Float32,
                     &value, 1);
    return value;
  }

  /// `row` counts along all axes but the last.
  float stored_number(const Tensor& tensor, int64_t row, int64_t column) const {
    const int64_t first = row * tensor.shape().back();
    if (!is_packed_) return float_at(tensor, first + column);
    return static_cast<float>(
        packed_number(static_cast<const uint8_t*>(tensor.data()) + first, column, bits_));
  }

  float real_element(const RunContext& context, IntSpan table, int64_t position) const {
    const Tensor& scales = context.input(kScales);
    const int64_t blocked = resolve_axis(block_axis_, std::ssize(table));
    int64_t block = 0;
    for (int64_t axis = std::ssize(table) - 1, rest = position, stride = 1; axis >= 0;
         rest /= table[axis--]) {
      const int64_t index = rest % table[axis];
      if (scales.shape()[axis] > 1) block += (axis == blocked ? index / block_ : index) * stride;
      stride *= scales.shape()[axis];
    }
    const int64_t blocks = scales.shape().back();
    const float zero_point = context.has_input(kZeroPoints)
                                 ? stored_number(context.input(kZeroPoints), block / blocks, block % blocks)
                                 : static_cast<float>(is_packed_ ? 1 << (bits_ - 1) : 0);
    const float stored = stored_number(context.input(0), position / table.back(), position % table.back());
    return (stored - zero_point) * float_at(scales, block);
  }

  bool is_packed_;
  int64_t bits_;
  int64_t block_;
  int64_t gather_axis_;
  int64_t block_axis_;
};

}  // namespace

void register_gather_block_quantized(OpRegistry& registry) {
  registry.add<GatherBlockQuantized>("GatherBlockQuantized", {.inputs = {3, 4}, .domain = kMicrosoftDomain});
}

}  // namespace tercel
