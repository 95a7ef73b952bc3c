// MatMul(Softmax(Where(condition, scale * MatMul(Q, K), fill) + bias), V) on floats, broadcasting as those
// do.
//
// The inputs are Q, K, V, the condition and the bias; the last two may be left out. Q, K and V are read in
// place: `q_axes` lists the axes of input 0 that make Q, and if it leaves one out, `q_part` is the position
// along that one. `output_axes` transposes the result. The last axis of Q and of the result stays last.

#include <algorithm>
#include <array>

#include "kernels/attention.h"
#include "ops/attention/attention_scores.h"
#include "ops/common/broadcast.h"
#include "ops/linear/matmul_shape.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Where the matrices of one operand lie, with a stride for each axis of the scores.
struct MatrixStack {
  int64_t offset = 0;
  SmallInts strides;

  template <class T>
  kernels::StridedMatrix<T> matrix(T* data, IntSpan index) const {
    if (!data) return {};
    return {data + offset + offset_at(index, strides), strides[index.size()], strides.back()};
  }
};

/// How an operand is read from an input.
class OperandView {
 public:
  OperandView(const NodeContext& node, size_t input, const std::string& role)
      : input_(input), axes_(node.get_ints(role + "_axes")), part_(node.get_int(role + "_part", 0)) {}

  Dims shape(const InferContext& context) const {
    Dims shape;
    for (const int64_t axis : axes_) shape.push_back(context.shape(input_)[axis]);
    return shape;
  }

  MatrixStack stack(const InferContext& context) const {
    const Shape sizes = context.sizes(input_);
    const SmallInts strides = strides_of(sizes);
    MatrixStack stack;
    for (const int64_t axis : axes_) stack.strides.push_back(sizes[axis] == 1 ? 0 : strides[axis]);
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      if (std::find(axes_.begin(), axes_.end(), axis) == axes_.end()) stack.offset = part_ * strides[axis];
    }
    return stack;
  }

 private:
  size_t input_;
  std::vector<int64_t> axes_;
  int64_t part_;
};

/// The work for one set of shapes, as blocks of queries of one head each.
struct AttentionTask {
  static constexpr size_t kCondition = 3;
  static constexpr size_t kBias = 4;

  /// The axes before the matrices, such as batch and heads.
  SmallInts leading;
  int64_t queries = 0;
  kernels::AttentionHead sizes;
  std::array<MatrixStack, 5> inputs;
  MatrixStack output;

  void operator()(RunContext& run) const {
    ThreadPool& pool = run.pool();
    const int64_t floats = kernels::attention_floats(sizes);
    float* memory = run.scratch<float>(checked_mul(floats, pool.threads())).data();
    // A thread that gets more of the head that it has just packed need not pack it again.
    const std::span<int64_t> packed = run.scratch<int64_t>(pool.threads());
    std::fill(packed.begin(), packed.end(), -1);
    const int64_t blocks = ceil_div(queries, kernels::kAttentionRows);
    const int64_t rows = std::min(queries, kernels::kAttentionRows);
    const int64_t cost = cost_of_attending(rows, sizes.key_count, sizes.depth + sizes.value_size);
    pool.parallel_for(element_count(leading) * blocks, cost, [&](int64_t begin, int64_t end, int thread) {
      float* own = memory + thread * floats;
      for (int64_t item = begin; item < end; ++item) {
        const kernels::AttentionHead head = head_at(item / blocks, run);
        if (packed[thread] != item / blocks) kernels::pack_keys_and_values(head, own);
        packed[thread] = item / blocks;
        const int64_t first = item % blocks * rows;
        kernels::attend(head, own, first, std::min(rows, queries - first));
      }
    });
  }

  kernels::AttentionHead head_at(int64_t number, RunContext& run) const {
    SmallInts index(leading.size());
    for (size_t axis = leading.size(); axis-- > 0; number /= leading[axis])
      index[axis] = number % leading[axis];
    const void* condition = run.has_input(kCondition) ? run.input(kCondition).data() : nullptr;
    kernels::AttentionHead head = sizes;
    head.queries = inputs[0].matrix(run.floats(0), index);
    head.keys = inputs[1].matrix(run.floats(1), index);
    head.values = inputs[2].matrix(run.floats(2), index);
    head.condition = inputs[kCondition].matrix(static_cast<const uint8_t*>(condition), index);
    head.bias = inputs[kBias].matrix(run.floats(kBias), index);
    head.output = output.matrix(run.output_floats(0), index);
    return head;
  }
};

class FusedAttention final : public Operator {
 public:
  explicit FusedAttention(const NodeContext& node)
      : q_(node, 0, "q"),
        k_(node, 1, "k"),
        v_(node, 2, "v"),
        output_axes_(node.get_ints("output_axes")),
        rule_{.scale = node.get_float("scale"),
              .fill = node.get_float("fill", 0),
              .fills_where = node.get_flag("fills_where"),
              .zeroes_nan = node.get_flag("zeroes_nan")} {}

  void infer_shapes(InferContext& context) const override {
    const Dims result = result_shape(context);
    Dims shape;
    for (const int64_t axis : output_axes_) shape.push_back(result[axis]);
    context.set_shape(0, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(score_shape(context)) * q_.shape(context).back() +
           product(result_shape(context)) * score_shape(context).back();
  }

  void run(RunContext& /*context*/) const override {
    fail(ErrorCode::Internal, "fused attention runs only through its prepared task");
  }

  Task prepare(const InferContext& context) const override {
    const size_t rank = output_axes_.size();
    const Shape output = context.output_sizes(0);
    const int64_t keys = v_.shape(context)[rank - 2].value();
    if (keys == 0)
      return [](RunContext& run) { std::fill_n(run.output_floats(0), run.output(0).size(), 0.0F); };

    const SmallInts output_strides = strides_of(output);
    SmallInts result(rank);
    AttentionTask task{.inputs = {q_.stack(context), k_.stack(context), v_.stack(context)},
                       .output = {.strides = SmallInts(rank)}};
    for (size_t i = 0; i < rank; ++i) {
      result[output_axes_[i]] = output[i];
      task.output.strides[output_axes_[i]] = output_strides[i];
    }
    task.leading = IntSpan(result).first(rank - 2);
    task.queries = result[rank - 2];
    task.sizes = {.key_count = keys,
                  .depth = q_.shape(context).back().value(),
                  .value_size = result.back(),
                  .rule = rule_};
    SmallInts scores = result;
    scores.back() = keys;
    for (const size_t mask : {AttentionTask::kCondition, AttentionTask::kBias}) {
      if (context.has_input(mask)) task.inputs[mask].strides = broadcast_strides(context.sizes(mask), scores);
    }
    return Task("attention", std::move(task));
  }

 private:
  Dims score_shape(const InferContext& context) const {
    Dims shape = matmul_shape(q_.shape(context), k_.shape(context));
    for (const size_t mask : {AttentionTask::kCondition, AttentionTask::kBias}) {
      if (context.has_input(mask)) shape = broadcast_shapes(shape, context.shape(mask));
    }
    return shape;
  }

  Dims result_shape(const InferContext& context) const {
    return matmul_shape(score_shape(context), v_.shape(context));
  }

  OperandView q_;
  OperandView k_;
  OperandView v_;
  std::vector<int64_t> output_axes_;
  kernels::ScoreRule rule_;
};

}  // namespace

void register_fused_attention(OpRegistry& registry) {
  registry.add<FusedAttention>("FusedAttention", {.inputs = {3, 5}, .domain = kInternalDomain});
}

}  // namespace tercel
