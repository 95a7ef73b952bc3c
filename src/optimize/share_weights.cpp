#include "optimize/share_weights.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "graph/scope.h"
#include "ops/microsoft/block_quantized.h"
#include "optimize/match.h"
#include "steps/packed_matmul.h"
#include "steps/table_lookup.h"

namespace tercel {
namespace {

/// Fewer weights are not worth a search, and a small table is quicker to read from a copy of its own.
constexpr int64_t kFewestSharedWeights = 64 * 1024;

/// Compares tensors, most of which differ at once. It gives up on a model with many that differ only late.
class WeightComparer {
 public:
  /// The shapes may differ, as after a Reshape. Either may be null.
  bool have_same_elements(const Tensor* a, const Tensor* b) {
    constexpr size_t kPiece = 256;
    if (!a || !b) return a == b;
    if (a->type() != b->type() || a->size() != b->size()) return false;
    for (size_t at = 0; at < a->byte_size() && a->data() != b->data(); at += kPiece) {
      if (bytes_left_ < 0 || raw_bytes(*a).substr(at, kPiece) != raw_bytes(*b).substr(at, kPiece))
        return differ_after(static_cast<int64_t>(at));
    }
    return true;
  }

  /// Whether row `i` of `table` is column `i` of a product's weights, for each `i`.
  bool holds_columns_of(const Tensor& table, const Tensor& weights, bool transposed) {
    constexpr int64_t kTile = 16;
    const int64_t rows = table.shape()[0];
    const int64_t width = table.shape()[1];
    if (table.type() != weights.type() ||
        weights.shape() != (transposed ? table.shape() : Shape{width, rows}))
      return false;
    if (transposed) return have_same_elements(&table, &weights);
    const auto size = static_cast<int64_t>(element_size(table.type()));
    const auto same = [&, ours = raw_bytes(table).data(), theirs = raw_bytes(weights).data()](int64_t row,
                                                                                              int64_t k) {
      const char* a = ours + (row * width + k) * size;
      const char* b = theirs + (k * rows + row) * size;
      return (size == 4 ? std::memcmp(a, b, 4) : std::memcmp(a, b, 2)) == 0;
    };
    for (int64_t first = 0; first < rows; first += kTile) {
      for (int64_t k = 0; k < width; ++k) {
        for (int64_t row = first; row < std::min(first + kTile, rows); ++row) {
          if (bytes_left_ < 0 || !same(row, k)) return differ_after((first * width + k * kTile) * size);
        }
      }
    }
    return true;
  }

 private:
  bool differ_after(int64_t bytes) {
    bytes_left_ -= bytes;
    return false;
  }

  int64_t bytes_left_ = int64_t{1} << 30;
};

class WeightSharer {
 public:
  explicit WeightSharer(Analysis& analysis) : analysis_(analysis) {}

  void run() {
    visit(analysis_.graph);
    for (Node* gather : gathers_) tie_table(*gather);
  }

 private:
  struct FloatWeights {
    const Tensor* tensor;
    bool transposed;
    std::shared_ptr<PackedMatrix> packed;
  };
  struct BlockWeights {
    BlockLayout layout;
    std::array<const Tensor*, 3> tensors;
    std::shared_ptr<std::optional<BlockMatrix>> packed;
  };

  const Tensor* constant(const std::string& name) const {
    if (name.empty()) return nullptr;
    const std::optional<Tensor>& value = analysis_.facts.at(name).constant;
    return value ? &*value : nullptr;
  }

  void visit(Graph& graph) {
    // A lookup relies on its product's being built.
    remove_dead_nodes(graph);
    for (Node& node : graph.nodes) {
      for (Attribute& attribute : node.attributes) {
        for (Graph& inner : attribute.graphs) visit(inner);
      }
      if (const auto* floats = spec_of<MatMulSpec>(node)) {
        share_floats(node, *floats);
      } else if (const auto* blocks = spec_of<BlockMatMulSpec>(node)) {
        share_blocks(node, *blocks);
      } else if (node.domain == kMicrosoftDomain && node.op_type == "GatherBlockQuantized") {
        pack_table(node);
      } else if (is_op(node, "Gather")) {
        gathers_.push_back(&node);
      }
    }
  }

  void share_floats(Node& node, MatMulSpec spec) {
    const Tensor* weights = constant(node.inputs[kFusedWeights]);
    if (weights->size() < kFewestSharedWeights || !is_float(weights->type()) ||
        spec.epilogue.weights != WeightScales())
      return;
    std::vector<FloatWeights>& known = floats_[weights->size()];
    auto found = std::ranges::find_if(known, [&](const FloatWeights& each) {
      return comparer_.have_same_elements(each.tensor, weights) && each.tensor->shape() == weights->shape() &&
             each.transposed == spec.transposed;
    });
    if (found == known.end())
      found = known.insert(found, {weights, spec.transposed, std::make_shared<PackedMatrix>()});
    spec.shared = found->packed;
    node = as_step(std::move(node), std::move(spec));
  }

  std::shared_ptr<std::optional<BlockMatrix>> blocks_for(const BlockLayout& layout, const Node& node,
                                                         std::array<size_t, 3> inputs) {
    std::array<const Tensor*, 3> tensors{};
    std::ranges::transform(inputs, tensors.begin(), [&](size_t i) { return constant(input_name(node, i)); });
    if (tensors[0]->size() < kFewestSharedWeights) return std::make_shared<std::optional<BlockMatrix>>();
    std::vector<BlockWeights>& known = blocks_[tensors[0]->size()];
    const auto are_same = [&](const Tensor* a, const Tensor* b) {
      return comparer_.have_same_elements(a, b);
    };
    for (const BlockWeights& each : known) {
      if (each.layout == layout && std::ranges::equal(each.tensors, tensors, are_same)) return each.packed;
    }
    known.push_back({layout, tensors, std::make_shared<std::optional<BlockMatrix>>()});
    return known.back().packed;
  }

  void share_blocks(Node& node, BlockMatMulSpec spec) {
    spec.shared = blocks_for(spec.layout, node, {kFusedWeights, kFusedBlockScales, kFusedBlockZeroPoints});
    node = as_step(std::move(node), std::move(spec));
  }

  void pack_table(Node& node) {
    const std::vector<const ValueInfo*> inputs = input_facts(node, analysis_);
    // Inference has checked the constants only if it knew the rank of the indices.
    if (!inputs[1]->shape || inputs[2]->type != DataType::Float32) return;
    const std::optional<BlockLayout> layout = table_block_layout(NodeContext(node, inputs));
    if (!layout || !layout->suits_kernels()) return;
    BlockLookupSpec spec{*layout, blocks_for(*layout, node, {0, 2, 3})};
    std::swap(node.inputs[0], node.inputs[1]);
    node = as_step(std::move(node), std::move(spec));
  }

  void tie_table(Node& gather) {
    const Tensor* table = constant(gather.inputs[0]);
    if (!table || table->rank() != 2 || int_of(gather, "axis", 0) != 0) return;
    for (const FloatWeights& weights : floats_[table->size()]) {
      if (!comparer_.holds_columns_of(*table, *weights.tensor, weights.transposed)) continue;
      gather.inputs.erase(gather.inputs.begin());
      gather = as_step(std::move(gather),
                       PackedLookupSpec{table->type(), table->shape()[0], table->shape()[1], weights.packed});
      return;
    }
  }

  Analysis& analysis_;
  WeightComparer comparer_;
  /// Both by their count of elements.
  std::map<int64_t, std::vector<FloatWeights>> floats_;
  std::map<int64_t, std::vector<BlockWeights>> blocks_;
  std::vector<Node*> gathers_;
};

}  // namespace

void share_weights(Analysis& analysis) {
  if (analysis.missing.empty()) WeightSharer(analysis).run();
}

}  // namespace tercel
