// ONNX Runtime's product by weights of a few bits, which are quantised in blocks.

#include "ops/linear/matmul_shape.h"
#include "ops/microsoft/block_quantized.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class MatMulNBits final : public Operator {
 public:
  explicit MatMulNBits(const NodeContext& node) : layout_(product_block_layout(node)) {
    // It is the least precision that the data may have, and the plain path has the most.
    node.ignore({"accuracy_level"});
    if (node.get_flag("weight_prepacked"))
      unsupported("weights that are prepacked for CUDA are not supported; export the model for a CPU");
  }

  void infer_types(InferContext& context) const override {
    using enum DataType;
    context.require_type(0, {Float32, Float16, BFloat16});
    context.require_type(kWeights, {UInt8});
    context.require_same_type(0, kScales);
    context.require_type(kZeroPoints, {UInt8, context.type(0)});
    context.require_type(kBlockNumbers, {Int32});
    context.require_same_type(0, kBias);
  }

  void infer_shapes(InferContext& context) const override {
    const Dim columns = layout_.columns;
    const int64_t blocks = layout_.blocks();
    context.require_shape(kWeights, {columns, blocks, layout_.block * layout_.bits / 8}, "the weights");
    require_count(context, kScales, columns * blocks, "scales");
    if (context.has_input(kZeroPoints)) {
      const bool is_packed = context.type(kZeroPoints) == DataType::UInt8;
      require_count(context, kZeroPoints, columns * (is_packed ? ceil_div(blocks * layout_.bits, 8) : blocks),
                    is_packed ? "bytes of zero points" : "zero points");
    }
    if (context.has_input(kBlockNumbers) &&
        conflict(product(context.shape(kBlockNumbers)), blocks * layout_.block))
      require_count(context, kBlockNumbers, layout_.depth, "numbers in 'g_idx'");
    context.require_shape(kBias, {columns}, "the bias");
    context.set_shape(0, matmul_shape(context.shape(0), {layout_.depth, columns}));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * layout_.columns;
  }

  void run(RunContext& context) const override {
    const std::span<const double> a = context.read<double>(0);
    const std::span<const double> scales = context.read<double>(kScales);
    const IntSpan block_of = block_numbers(context);
    const bool has_packed_zeros =
        context.has_input(kZeroPoints) && context.input(kZeroPoints).type() == DataType::UInt8;
    const double* real_zeros = context.has_input(kZeroPoints) && !has_packed_zeros
                                   ? context.read<double>(kZeroPoints).data()
                                   : nullptr;
    const double* bias = context.has_input(kBias) ? context.read<double>(kBias).data() : nullptr;
    const std::span<double> y = context.write<double>(0);
    const std::span<double> weights = context.scratch<double>(layout_.depth);
    const auto [storage, bits, block_size, depth, columns] = layout_;
    const int64_t blocks = layout_.blocks();

    for (int64_t column = 0; column < columns; ++column) {
      context.count_work(static_cast<double>(a.size()));
      const uint8_t* stored = context.bytes(kWeights) + column * blocks * block_size * bits / 8;
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t block = block_of[k];
        double zero_point = real_zeros ? real_zeros[column * blocks + block] : 1 << (bits - 1);
        if (has_packed_zeros)
          zero_point =
              packed_number(context.bytes(kZeroPoints) + column * ceil_div(blocks * bits, 8), block, bits);
        weights[k] = (packed_number(stored, k, bits) - zero_point) * scales[column * blocks + block];
      }
      for (int64_t row = 0; row < std::ssize(y) / columns; ++row) {
        double sum = bias ? bias[column] : 0;
        for (int64_t k = 0; k < depth; ++k) sum += a[row * depth + k] * weights[k];
        y[row * columns + column] = sum;
      }
    }
  }

 private:
  static constexpr size_t kWeights = 1;
  static constexpr size_t kScales = 2;
  static constexpr size_t kZeroPoints = 3;
  static constexpr size_t kBlockNumbers = 4;
  static constexpr size_t kBias = 5;

  /// Older files have these as vectors, and newer ones as matrices.
  static void require_count(const InferContext& context, size_t input, const Dim& count,
                            std::string_view what) {
    const Dim given = product(context.shape(input));
    require(!conflict(given, count), "there must be {} {}, but there are {}", count, what, given);
  }

  /// For each position along the depth, the block whose scale it takes.
  IntSpan block_numbers(RunContext& context) const {
    if (!context.has_input(kBlockNumbers)) {
      const std::span<int64_t> in_order = context.scratch<int64_t>(layout_.depth);
      for (int64_t k = 0; k < layout_.depth; ++k) in_order[k] = k / layout_.block;
      return in_order;
    }
    const IntSpan given = context.read<int64_t>(kBlockNumbers).first(layout_.depth);
    for (const int64_t block : given)
      require(block >= 0 && block < layout_.blocks(), "'g_idx' holds {}, but there are {} blocks", block,
              layout_.blocks());
    return given;
  }

  BlockLayout layout_;
};

}  // namespace

void register_matmul_nbits(OpRegistry& registry) {
  registry.add<MatMulNBits>("MatMulNBits",
                            {.inputs = {3, 6}, .domain = kMicrosoftDomain, .traits = kHidesRounding});
}

}  // namespace tercel
