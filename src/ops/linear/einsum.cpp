#include <algorithm>

#include "ops/linear/contraction.h"
#include "ops/linear/einsum_equation.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// How many of the waiting operands, and the output, have each index.
class IndexUses {
 public:
  int operator[](int64_t index) const { return counts_[index]; }

  void add(const IndexedAxes& axes, int change) {
    for (const IndexedAxis& axis : axes) {
      if (axis.index >= std::ssize(counts_)) counts_.resize(axis.index + 1);
      counts_[axis.index] += change;
    }
  }

 private:
  SmallVector<int, EinsumEquation::kFirstEllipsisIndex + 8> counts_;
};

/// Drops axes of size 1, which broadcasts them, and merges those of one index into their diagonal.
IndexedAxes indexed_axes(const SmallInts& indices, IntSpan shape) {
  const SmallInts strides = strides_of(shape);
  IndexedAxes axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    const auto is_same = [&](const IndexedAxis& axis) { return axis.index == indices[i]; };
    if (IndexedAxis* same = std::find_if(axes.begin(), axes.end(), is_same); same != axes.end()) {
      same->stride += strides[i];
    } else {
      axes.push_back({indices[i], shape[i], strides[i]});
    }
  }
  return axes;
}

/// Brings forward the operand whose product with `partial` is smallest, which keeps outer products for last.
void choose_next_operand(const IndexedTensor& partial, std::span<IndexedTensor> waiting,
                         const IndexUses& uses) {
  const auto growth = [&](const IndexedTensor& operand) {
    double factor = 1;
    for (const IndexedAxis& axis : operand.axes) {
      if (!partial.has(axis.index)) {
        factor *= static_cast<double>(axis.size);
      } else if (uses[axis.index] == 1) {
        factor /= static_cast<double>(axis.size);
      }
    }
    return factor;
  };
  constexpr size_t kMostCandidates = 32;
  size_t best = 0;
  for (size_t i = 1; i < std::min(waiting.size(), kMostCandidates); ++i) {
    if (growth(waiting[i]) < growth(waiting[best])) best = i;
  }
  if (best != 0) std::swap(waiting[0], waiting[best]);
}

/// Goes through the motions of a `Contraction`, to count its products' multiply-adds.
struct ContractionCounter {
  int64_t multiply_adds = 0;

  static IndexedTensor sum(const IndexedTensor& tensor, FunctionRef<bool(int64_t)> keeps) {
    IndexedTensor result;
    for (const IndexedAxis& axis : tensor.axes) {
      if (keeps(axis.index)) result.axes.push_back(axis);
    }
    return result;
  }

  IndexedTensor multiply(const IndexedTensor& a, const IndexedTensor& b, FunctionRef<bool(int64_t)> keeps) {
    IndexedTensor both = a;
    for (const IndexedAxis& axis : b.axes) {
      if (!a.has(axis.index)) both.axes.push_back(axis);
    }
    int64_t count = 1;
    for (const IndexedAxis& axis : both.axes) count = checked_mul(count, axis.size);
    multiply_adds = checked_add(multiply_adds, count);
    return sum(both, keeps);
  }
};

/// Multiplies the operands two at a time, each summed first over the indices that only it has.
template <class Contractor>
IndexedTensor contract_operands(Contractor& contraction, std::span<IndexedTensor> operands,
                                const IndexedAxes& output) {
  IndexUses uses;
  uses.add(output, 1);
  for (const IndexedTensor& operand : operands) uses.add(operand.axes, 1);
  for (IndexedTensor& operand : operands)
    operand = contraction.sum(operand, [&](int64_t index) { return uses[index] > 1; });

  IndexedTensor partial = operands[0];
  uses.add(partial.axes, -1);
  for (size_t i = 1; i < operands.size(); ++i) {
    choose_next_operand(partial, operands.subspan(i), uses);
    uses.add(operands[i].axes, -1);
    partial = contraction.multiply(partial, operands[i], [&](int64_t index) { return uses[index] > 0; });
  }
  return partial;
}

class Einsum final : public Operator {
 public:
  explicit Einsum(const NodeContext& node) : equation_(node.get_string("equation"), node.input_count()) {}

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    for (size_t i = 0; i < context.input_count(); ++i) {
      require(context.has_input(i), "input {} is required, but is left out", i);
    }
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, equation_.output_shape(context));
  }

  Dim multiply_adds(const InferContext& context) const override {
    const auto sizes_of = [](const Dims& dims) {
      Shape shape;
      for (const Dim& dim : dims) shape.push_back(dim.value());
      return shape;
    };
    SmallVector<IndexedTensor> operands;
    for (size_t i = 0; i < context.input_count(); ++i) {
      const Shape shape = sizes_of(context.shape(i));
      if (element_count(shape) == 0) return 0;
      operands.push_back({nullptr, indexed_axes(equation_.input_indices(i, std::ssize(shape)), shape)});
    }
    const Shape shape = sizes_of(context.output(0).shape.value_or(Dims()));
    ContractionCounter counter;
    contract_operands(counter, operands, indexed_axes(equation_.output_indices(std::ssize(shape)), shape));
    return counter.multiply_adds;
  }

  void run(RunContext& context) const override {
    // Unsigned arithmetic wraps, and gives the low bits of a signed product too.
    if (is_float(context.input(0).type())) {
      evaluate<double>(context);
    } else {
      evaluate<uint64_t>(context);
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) == DataType::Float64)
      return Task("contraction", [this](RunContext& run) { evaluate<double>(run, /*uses_kernels=*/true); });
    if (context.type(0) != DataType::Float32) return {};
    return Task("contraction", [this](RunContext& run) { evaluate<float>(run, /*uses_kernels=*/true); });
  }

 private:
  template <class T>
  void evaluate(RunContext& context, bool uses_kernels = false) const {
    const std::span<T> y = context.write<T>(0);
    SmallVector<IndexedTensor> operands;
    for (size_t i = 0; i < context.input_count(); ++i) {
      if (context.input(i).size() == 0) return std::fill(y.begin(), y.end(), T{0});
      const Shape& shape = context.input(i).shape();
      operands.push_back(
          {context.read<T>(i).data(), indexed_axes(equation_.input_indices(i, std::ssize(shape)), shape)});
    }
    const Shape& shape = context.output(0).shape();
    const IndexedAxes output = indexed_axes(equation_.output_indices(std::ssize(shape)), shape);
    const Contraction contraction(context, data_type_of<T>, uses_kernels);
    contraction.copy(contract_operands(contraction, operands, output), output, y.data());
  }

  EinsumEquation equation_;
};

}  // namespace

void register_einsum(OpRegistry& registry) {
  registry.add<Einsum>("Einsum", {.since = 12, .inputs = {1, Arity::kMany}});
}

}  // namespace tercel
