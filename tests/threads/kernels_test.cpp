// The fast paths share packed weights between callers, and their work with the pool. Each test has a shape
// that is large enough for that.
#include <gmock/gmock.h>

#include "runtime/session_access.h"
#include "runtime/workspace.h"
#include "support/text_models.h"
#include "threads/callers.h"

namespace tercel {
namespace {

struct KernelsSeen : StepObserver {
  void after_step(const PlannedStep& /*planned*/, std::string_view kernel,
                  std::span<const Value> /*slots*/) override {
    names.emplace_back(kernel);
  }

  std::vector<std::string> names;
};

/// The first shape must lead to `kernel`.
void expect_shared_kernel(const std::string& kernel, const std::string& input, const std::string& nodes,
                          const std::vector<Shape>& shapes) {
  const Model model = text_model("g (" + input + " x) => (y) {" + nodes + "}");
  const std::vector<NamedFeeds> feeds = wavy_feeds(shapes);
  const Session session(model, {.threads = kPoolThreads});
  LoneRuns(model, feeds).repeat_at_once(session);
  KernelsSeen seen;
  SessionAccess::bind(session, feeds.front()).run(&seen);
  EXPECT_THAT(seen.names, testing::Contains(kernel));
}

TEST(EightCallers, ShareADirectConvolution) {
  expect_shared_kernel("direct", "float[N, 3, H, W]",
                       wavy_weights("w", {16, 3, 3, 3}) + "c = Conv<pads = [1, 1, 1, 1]>(x, w) y = Relu(c)",
                       {{1, 3, 32, 32}, {2, 3, 21, 17}, {1, 3, 4, 4}});
}

TEST(EightCallers, ShareADepthwiseConvolution) {
  expect_shared_kernel("depthwise", "float[N, 16, H, W]",
                       wavy_weights("w", {16, 1, 3, 3}) + "y = Conv<group = 16, pads = [1, 1, 1, 1]>(x, w)",
                       {{1, 16, 24, 24}, {2, 16, 13, 11}, {1, 16, 4, 4}});
}

TEST(EightCallers, ShareAWinogradConvolution) {
  // Many patches are shared out in strips, and few by filters.
  expect_shared_kernel("winograd", "float[N, 32, H, W]", wavy_weights("w", {32, 32, 3, 3}) + "y = Conv(x, w)",
                       {{1, 32, 30, 30}, {1, 32, 14, 14}, {1, 32, 3, 3}});
}

TEST(EightCallers, ShareConvolutionsInBands) {
  expect_shared_kernel("bands", "float[1, 2, H, W]",
                       wavy_weights("expand", {96, 2, 1, 1}) + wavy_weights("filters", {96, 1, 2, 1}) +
                           "e = Conv(x, expand) y = Conv<group = 96, strides = [1, 8]>(e, filters)",
                       {{1, 2, 44, 32}, {1, 2, 5, 9}});
}

TEST(EightCallers, ShareMatrixProducts) {
  expect_shared_kernel("gemm", "float[N, 64]",
                       wavy_weights("w", {64, 96}) + "p = MatMul(x, w) t = Transpose(p) y = MatMul(t, x)",
                       {{70, 64}, {33, 64}, {1, 64}});
}

TEST(EightCallers, ShareAttention) {
  expect_shared_kernel(
      "attention", "float[1, 2, T, 8]",
      "k = Transpose<perm = [0, 1, 3, 2]>(x) s = MatMul(x, k) p = Softmax(s) y = MatMul(p, x)",
      {{1, 2, 70, 8}, {1, 2, 50, 8}, {1, 2, 3, 8}});
}

TEST(EightCallers, ShareABidirectionalLstm) {
  expect_shared_kernel("recurrent", "float[T, N, 4]",
                       wavy_weights("w", {2, 64, 4}) + wavy_weights("r", {2, 64, 16}) +
                           R"(y = LSTM<hidden_size = 16, direction = "bidirectional">(x, w, r))",
                       {{40, 1, 4}, {15, 3, 4}, {2, 1, 4}});
}

TEST(EightCallers, ShareTheUnitsOfALargeLstm) {
  expect_shared_kernel("recurrent", "float[T, 1, 2]",
                       wavy_weights("w", {1, 640, 2}) + filled_weights("r", "1, 640, 160") +
                           "y = LSTM<hidden_size = 160>(x, w, r)",
                       {{3, 1, 2}, {2, 1, 2}});
}

TEST(EightCallers, ShareAnElementwiseChain) {
  expect_shared_kernel("chain", "float[N, 64]",
                       wavy_weights("w", {64}) + "a = Mul(x, w) b = Tanh(a) c = Add(b, x) y = Mul(c, a)",
                       {{200, 64}, {131, 64}, {1, 64}});
}

TEST(EightCallers, ShareOtherStepsThatGiveEachThreadItsOwnMemory) {
  const Model model = text_model(R"(g (float[1, 4, T, 16] x) => (attended, product, largest, spectrum)
    <int64[1] two = {2}, int64[1] last = {-1}> {
    attended = Attention(x, x, x) t = Transpose<perm = [0, 1, 3, 2]>(x) product = MatMul(t, x)
    largest, places = TopK(x, two) signal = Unsqueeze(x, last) spectrum = DFT(signal) })",
                                 23);
  LoneRuns(model, wavy_feeds({{1, 4, 64, 16}, {1, 4, 3, 16}}))
      .repeat_at_once(Session(model, {.threads = kPoolThreads}));
}

}  // namespace
}  // namespace tercel
