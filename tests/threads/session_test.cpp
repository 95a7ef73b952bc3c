#include "tercel/session.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "support/errors.h"
#include "support/text_models.h"
#include "tensor/access.h"
#include "tercel/profile.h"
#include "threads/callers.h"

namespace tercel {
namespace {

/// It has packed weights, an arena, and a constant that each plan computes.
Model product_and_count() {
  return text_model("g (float[N, 32] x) => (y, n) {" + wavy_weights("w", {32, 32}) +
                    "p = MatMul(x, w) n = Shape<end = 1>(x) f = Cast<to = 1>(n) a = Abs(p) y = Add(a, f) }");
}

/// Each test runs on the plain and on the optimised path.
class EightCallersOnEachPath : public testing::TestWithParam<bool> {
 protected:
  static void expect_lone_outcomes(const Model& model, std::vector<NamedFeeds> feeds, int failures = 0) {
    LoneRuns(model, std::move(feeds), GetParam(), failures)
        .repeat_at_once(Session(model, {.threads = kPoolThreads, .optimize = GetParam()}));
  }
};

INSTANTIATE_TEST_SUITE_P(Session, EightCallersOnEachPath, testing::Bool());

TEST_P(EightCallersOnEachPath, BringMoreShapesThanThereArePlansFor) {
  std::vector<Shape> shapes(80);
  for (int64_t i = 0; i < std::ssize(shapes); ++i) shapes[i] = {i * 7 % 80, 2};
  expect_lone_outcomes(text_model(R"(g (float[N, 2] x) => (y, n) <float[2, 2] w = {1, 2, 3, 4}> {
    p = MatMul(x, w) n = Shape<end = 1>(x) f = Cast<to = 1>(n) a = Abs(p) y = Add(a, f) })"),
                       wavy_feeds(shapes));
}

TEST_P(EightCallersOnEachPath, FollowShapesThatDependOnData) {
  // The largest needs blocks that are kept from run to run, or leave with a result.
  expect_lone_outcomes(text_model(R"(g (float[N] x) => (y, places) {
    r = Relu(x) places = NonZero(r) f = Cast<to = 11>(places) y = Neg(f) })"),
                       wavy_feeds({{17'000}, {5}, {0}, {300}}));
}

TEST_P(EightCallersOnEachPath, RunLoopsAndBranches) {
  expect_lone_outcomes(text_model(R"(g (float[N] x) => (y, sums) <float zero = {0}> {
    n = Size(x)
    y, sums = Loop<body = b (int64 i, bool go, v) => (go, longer, sum) {
      sum = ReduceSum<keepdims = 0>(v) positive = Greater(sum, zero)
      w = If<then_branch = t () => (a) { a = Neg(v) }, else_branch = e () => (c) { c = Cos(v) }>(positive)
      longer = Concat<axis = 0>(w, x)
    }>(n, "", x) })"),
                       wavy_feeds({{1}, {9}, {4}, {6}}));
}

TEST_P(EightCallersOnEachPath, PassStringsAndSequences) {
  expect_lone_outcomes(text_model(R"(g (float[N] x) => (parts, matches, suffix)
    <string[1] suffix = {" and enough words to need the heap"}> {
    s = Cast<to = 8>(x) t = StringConcat(s, suffix) matches = RegexFullMatch<pattern = "-.*">(t)
    words, counts = StringSplit(t) rows = SplitToSequence(words) parts = SequenceInsert(rows, words) })"),
                       wavy_feeds({{1}, {7}, {3}, {4}}));
}

TEST_P(EightCallersOnEachPath, AreTheFirstToOverrideADefault) {
  const Tensor x = wavy_tensor({5});
  expect_lone_outcomes(
      text_model("g (float[1] k, float[N] x) => (y) <float[1] k = {3}> { s = Mul(k, k) y = Mul(x, s) }"),
      {{{"x", x}, {"k", wavy_tensor({1})}}, {{"x", x}}, {{"x", wavy_tensor({2})}, {"k", Tensor::ones({1})}}});
}

TEST_P(EightCallersOnEachPath, FailWithoutHarmToOthers) {
  const auto feeds = [](const Shape& shape, int64_t index) {
    return NamedFeeds{{"x", wavy_tensor(shape)}, {"i", vector_tensor<int64_t>({index})}};
  };
  // They fail in the check of inputs, in planning, and in mid-run.
  expect_lone_outcomes(
      text_model(R"(g (float[N] x, int64[1] i) => (y) <int64[2] pairs = {-1, 2}> {
        a = Neg(x) r = Reshape(a, pairs) b = Gather(r, i) y = Abs(b) })"),
      {feeds({4}, 1), feeds({2, 2}, 0), feeds({6}, 2), feeds({5}, 0), feeds({4}, 0), feeds({4}, 2)},
      /*failures=*/3);
}

TEST(EightCallers, WriteIntoTensorsOfTheirOwn) {
  const Model model = product_and_count();
  const Session alone(model, {.threads = 1});
  const Session session(model, {.threads = kPoolThreads});
  std::vector<std::vector<Tensor>> inputs(kCallersAtOnce);
  std::vector<std::vector<Tensor>> expected(kCallersAtOnce);
  for (int i = 0; i < kCallersAtOnce; ++i) {
    inputs[i] = {wavy_tensor({1 + 30 * i, 32}, i)};
    expected[i] = alone.run(inputs[i]);
  }
  call_at_once([&](int caller) {
    for (int turn = 0; turn < 4; ++turn) {
      const int i = (caller + turn) % kCallersAtOnce;
      std::vector outputs{Tensor::zeros(expected[i][0].shape()), Tensor::zeros({1}, DataType::Int64)};
      session.run_into(inputs[i], outputs);
      EXPECT_TRUE(std::ranges::equal(outputs[0].values<float>(), expected[i][0].values<float>()));
    }
  });
}

TEST(EightCallers, GiveBackWhatTheyTakeOfABudget) {
  const Session session(text_model("g (int64[1] n) => (y) { y = ConstantOfShape(n) }"),
                        {.threads = kPoolThreads, .memory_budget = 64'000});
  const auto zeros = [&](int64_t length) { return session.run({vector_tensor<int64_t>({length})})[0]; };
  call_at_once([&](int caller) {
    for (int64_t length = 1500 + caller; length < 1600; length += 10) {
      EXPECT_EQ(zeros(length).size(), length);
      EXPECT_TRUE(fails_with([&] { zeros(16'001); }, {"budget"}));
    }
  });
  // It would not fit beside even one of those results.
  EXPECT_EQ(zeros(14'600).size(), 14'600);
}

TEST(EightCallers, AreCancelledTogetherAndRunAgain) {
  const Session session(text_model(R"(g (int64 n, float[1] x) => (y) {
    y = Loop<body = b (int64 i, bool go, float[1] v) => (bool go, float[1] v) {}>(n, "", x) })"),
                        {.threads = kPoolThreads});
  const auto loop = [&](int64_t count) { return session.run({scalar_tensor(count), Tensor::ones({1})})[0]; };
  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) session.cancel();
    });
    call_at_once([&](int) { EXPECT_TRUE(fails_with([&] { loop(INT64_MAX); }, {"cancelled"})); });
  }
  call_at_once([&](int) { EXPECT_EQ(loop(3).get({0}), 1); });
}

TEST(EightCallers, RunWhileTwoOfThemProfile) {
  const Model model = product_and_count();
  const LoneRuns runs(model, wavy_feeds({{2, 32}, {9, 32}}));
  // All cores, as in other tests, so that the machine's peaks are measured once.
  const Session session(model);
  std::atomic<int> profiling = 2;
  call_at_once([&](int caller) {
    if (caller < 2) {
      EXPECT_NO_THROW(EXPECT_EQ(profile(session, {wavy_tensor({2, 32})}, {.runs = 3}).runs, 3));
      --profiling;
    }
    for (; profiling > 0; std::this_thread::sleep_for(std::chrono::milliseconds(5)))
      runs.repeat(session, caller);
  });
}

TEST(EightCallers, MakeAndDestroySessionsOfOneModel) {
  const Model model = product_and_count();
  const LoneRuns runs(model, wavy_feeds({{200, 32}, {3, 32}}));
  const Session lasting(model, {.threads = kPoolThreads});
  call_at_once([&](int caller) {
    for (const int threads : {2, 1}) {
      runs.repeat(Session(model, {.threads = threads}), caller);
      runs.repeat(lasting, caller);
    }
  });
}

}  // namespace
}  // namespace tercel
