#include <fmt/format.h>
#include <gtest/gtest.h>

#include <new>

#include "support/allocations.h"
#include "support/text_models.h"
#include "tercel/session.h"

namespace tercel {
namespace {

/// `nodes` make `y` from `x`, which alternates between two shapes of one rank.
void expect_no_warm_allocation(const std::string& nodes, const Shape& first, const Shape& second) {
  std::string open_dims = "?";
  for (size_t axis = 1; axis < first.size(); ++axis)
    open_dims += first[axis] == second[axis] ? fmt::format(", {}", first[axis]) : ", ?";
  const Model model = text_model(fmt::format(R"(g (float[{}] x) => (y) <
    float half = {{0.5}}, int64 at = {{1}}, int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] last = {{-1}},
    int64[2] pair = {{1, 0}}, int64[6] pads = {{0, 1, 2, 0, 2, 1}}, int64[3] twice = {{1, 2, 1}}> {{ {} }})",
                                             open_dims, nodes));
  for (const int threads : {1, 2}) {
    const Session session(model, {.threads = threads});
    const std::vector<Tensor> inputs[] = {{Tensor::ones(first)}, {Tensor::ones(second)}};
    std::vector<Tensor> outputs[] = {session.run(inputs[0]), session.run(inputs[1])};
    const auto alternate = [&] {
      for (const int i : {0, 0, 1, 0, 1}) session.run_into(inputs[i], outputs[i]);
    };
    EXPECT_EQ(count_allocations(alternate), 0) << "with " << threads << " threads: " << nodes;
  }
}

TEST(Allocation, TheCounterSeesEveryFormOfNew) {
  constexpr std::align_val_t kWide{64};
  const auto each_form = [] {
    operator delete(operator new(1));
    operator delete[](operator new[](1));
    operator delete(operator new(1, std::nothrow));
    operator delete[](operator new[](1, std::nothrow));
    operator delete(operator new(1, kWide), kWide);
    operator delete[](operator new[](1, kWide), kWide);
    operator delete(operator new(1, kWide, std::nothrow), kWide);
    operator delete[](operator new[](1, kWide, std::nothrow), kWide);
  };
  EXPECT_EQ(count_allocations(each_form), 8);
}

TEST(Allocation, TheCounterSeesAFirstRun) {
  const Session session(text_model("g (float[N] x) => (y) { y = Relu(x) }"));
  const std::vector inputs{Tensor::ones({3})};
  std::vector outputs{Tensor::zeros({3})};
  EXPECT_GT(count_allocations([&] { session.run_into(inputs, outputs); }), 0);
}

TEST(Allocation, NoneInAConvolutionalNetwork) {
  expect_no_warm_allocation(filled_weights("w", "32, 3, 3, 3") + filled_weights("dw", "32, 1, 3, 3") +
                                filled_weights("up", "32, 8, 2, 2") + filled_weights("s", "32") +
                                filled_weights("fc", "10, 8") + R"(
    a = Conv<pads = [1, 1, 1, 1]>(x, w) b = BatchNormalization(a, s, s, s, s) c = Relu(b)
    d = Conv<group = 32, pads = [1, 1, 1, 1]>(c, dw) e = Add(d, c) f = MaxPool<kernel_shape = [2, 2]>(e)
    g = ConvTranspose<strides = [2, 2]>(f, up) h = GlobalAveragePool(g) i = Flatten(h)
    j = Gemm<transB = 1>(i, fc) y = Softmax(j))",
                            {1, 3, 48, 48}, {2, 3, 17, 21});
}

TEST(Allocation, NoneInATransformerBlock) {
  expect_no_warm_allocation(filled_weights("w", "64, 64") + filled_weights("s", "64") + R"(
    n = LayerNormalization(x, s, s) p = MatMul(n, w) front = Shape<end = 2>(p) back = Constant<value_ints = [4, 16]>()
    target = Concat<axis = 0>(front, back) heads = Reshape(p, target)
    q = Transpose<perm = [0, 2, 1, 3]>(heads) k = Transpose<perm = [0, 2, 3, 1]>(heads)
    scores = MatMul(q, k) scaled = Mul(scores, half) weights = Softmax(scaled) mixed = MatMul(weights, q)
    t = Transpose<perm = [0, 2, 1, 3]>(mixed) whole = Shape(x) merged = Reshape(t, whole) r = Add(merged, x)
    f = MatMul(r, w) g = Add(f, s) y = Gelu(g))",
                            {1, 128, 64}, {2, 7, 64});
}

TEST(Allocation, NoneInRecurrentLayers) {
  for (const auto& [op_type, gates] : {std::pair{"LSTM", 4}, {"GRU", 3}, {"RNN", 1}}) {
    expect_no_warm_allocation(
        filled_weights("w", fmt::format("2, {}, 8", 32 * gates)) +
            filled_weights("r", fmt::format("2, {}, 32", 32 * gates)) +
            fmt::format(R"(y = {}<hidden_size = 32, direction = "bidirectional">(x, w, r))", op_type),
        {50, 1, 8}, {5, 3, 8});
  }
}

TEST(Allocation, NoneInCommonOperators) {
  for (const char* nodes : {
           "y = Identity(x)",
           "y = Shape(x)",
           "y = Unsqueeze(x, zero)",
           "y = Softplus(x)",
           "y = Pow(x, half)",
           "y = Clip(x, half)",
           "y = Sum(x, x, half)",
           "y = Cast<to = 10>(x)",
           "i = Cast<to = 7>(x) y = Mul(i, at)",
           "c = Less(x, half) y = Where(c, x, half)",
           "m = ReduceMean(x, one) y = Sub(x, m)",
           "y = ReduceL2(x, pair)",
           "y = ArgMax<axis = 1>(x)",
           "y = CumSum(x, at)",
           "y = LogSoftmax<axis = 1>(x)",
           "y, i = TopK(x, one)",
           "y = Transpose(x)",
           "y = Concat<axis = 1>(x, x)",
           "a, y = Split<axis = 2, num_outputs = 2>(x)",
           "y = Slice(x, one, last, one)",
           "y = Gather<axis = 2>(x, pair)",
           "y = Pad(x, pads)",
           "y = Pad<mode = \"reflect\">(x, pads)",
           "y = Tile(x, twice)",
           "s = Shape(x) y = Expand(half, s)",
           "y = Trilu(x)",
           "y = AveragePool<kernel_shape = [3]>(x)",
           "y = GlobalMaxPool(x)",
           "s = ReduceMax<keepdims = 0>(x, pair) y = LayerNormalization(x, s)",
           "y = Conv(x, x)",
           "d = Cast<to = 11>(x) t = Transpose<perm = [0, 2, 1]>(d) y = MatMul(d, t)",
       }) {
    expect_no_warm_allocation(nodes, {2, 64, 300}, {3, 5, 7});
  }
}

}  // namespace
}  // namespace tercel
