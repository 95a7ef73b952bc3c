// What joins the epilogue of a product of integers.

#include <algorithm>
#include <cmath>

#include "optimize/integer/bytes.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/byte_steps.h"
#include "steps/fused.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// A product of integers, while its epilogue is being extended.
struct OpenProduct {
  /// Adds it again, in place of the node at hand.
  bool fuse(Rewriter& rewriter) {
    epilogue.integers = integers;
    node.step = node.step->with_epilogue(epilogue);
    rewriter.add_fused(std::move(node));
    return true;
  }

  Node node;
  EpilogueSpec epilogue;
  IntegerSpec integers;
};

std::optional<OpenProduct> open_product(const std::string& name, Rewriter& rewriter) {
  const Node* node = rewriter.producer(name);
  const EpilogueSpec* epilogue = epilogue_of(node);
  if (!epilogue || !epilogue->integers) return std::nullopt;
  if (!rewriter.sole_producer(name)) {
    rewriter.decline("the result of the step before it is also read elsewhere");
  } else if (!input_name(*node, kFusedResidual).empty()) {
    rewriter.decline("the step before it already adds a residual");
  } else {
    return OpenProduct{*node, *epilogue, *epilogue->integers};
  }
  return std::nullopt;
}

bool only_clamps(const kernels::ByteTable& table) {
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i] != std::min<size_t>(std::max<size_t>(i, table.front()), table.back())) return false;
  }
  return true;
}

bool fuse_table(const Node& node, const TableSpec& spec, Rewriter& rewriter) {
  std::optional<OpenProduct> product =
      spec.result == DataType::UInt8 ? open_product(node.inputs[0], rewriter) : std::nullopt;
  if (!product || product->integers.table) return false;
  if (kernels::ByteOutput& output = product->integers.output; only_clamps(spec.table)) {
    output.low = spec.table[output.low];
    output.high = spec.table[output.high];
  } else {
    product->integers.table = spec.table;
  }
  return product->fuse(rewriter);
}

bool fuse_byte_residual(const Node& node, kernels::ByteBinary binary, Rewriter& rewriter) {
  if (binary.operation == kernels::Binary::Sub || !same_shape(node.inputs[0], node.inputs[1], rewriter))
    return false;
  for (const auto& [result, other] : either_order(node)) {
    if (std::optional<OpenProduct> product = open_product(result, rewriter)) {
      product->integers.with_residual = binary;
      product->node.inputs.resize(std::max(product->node.inputs.size(), kFusedResidual + 1));
      product->node.inputs[kFusedResidual] = other;
      return product->fuse(rewriter);
    }
    std::swap(binary.a, binary.b);
  }
  return false;
}

bool fuse_quantization(const Node& node, const kernels::ByteScale& scale, Rewriter& rewriter) {
  std::optional<OpenProduct> product = open_product(node.inputs[0], rewriter);
  if (!product || !product->epilogue.activation.fits_in_registers()) return false;
  product->integers.result = kernels::IntegerResult::BytesOfFloats;
  product->integers.output = byte_output(scale, std::exchange(product->epilogue.activation, {}));
  return product->fuse(rewriter);
}

/// One factor for each channel, as of a batch normalisation.
bool fuse_channel_factors(const Node& node, Rewriter& rewriter) {
  for (const auto& [result, constant] : either_order(node)) {
    std::optional<OpenProduct> product =
        rewriter.constant(constant) ? open_product(result, rewriter) : std::nullopt;
    if (!product || !product->epilogue.is_open()) continue;
    std::vector<float>& scales = product->epilogue.weights.scales;
    const int64_t rank = rewriter.rank(result);
    const auto factors =
        rank > 0 ? per_channel(constant, rank, rank - 1, std::ssize(scales), rewriter) : std::nullopt;
    if (!factors || !std::ranges::all_of(*factors, [](float factor) { return std::isfinite(factor); }))
      continue;
    std::ranges::transform(scales, *factors, scales.begin(), std::multiplies());
    if (const Tensor* given = rewriter.constant(input_name(product->node, kFusedBias))) {
      std::vector<float> bias = to_vector<float>(*given);
      std::ranges::transform(bias, *factors, bias.begin(), std::multiplies());
      product->node.inputs[kFusedBias] = rewriter.add_constant(vector_tensor(bias));
    }
    return product->fuse(rewriter);
  }
  return false;
}

}  // namespace

bool fuse_byte_epilogue(const Node& node, Rewriter& rewriter) {
  if (const auto* table = spec_of<TableSpec>(node)) return fuse_table(node, *table, rewriter);
  if (const auto* spec = spec_of<ByteBinarySpec>(node))
    return fuse_byte_residual(node, spec->binary, rewriter);
  if (is_binary(node, "Mul") && gives_floats(node, rewriter)) return fuse_channel_factors(node, rewriter);
  const std::optional<kernels::ByteScale> scale = byte_scale(&node, "QuantizeLinear", rewriter);
  return scale && rewriter.info(node.outputs[0]).type == DataType::UInt8 &&
         fuse_quantization(node, *scale, rewriter);
}

}  // namespace tercel
