#include <gtest/gtest.h>

#include "base/error.h"
#include "base/run_watch.h"
#include "base/watched_pool.h"
#include "runtime/session_access.h"
#include "support/errors.h"
#include "support/text_models.h"
#include "tensor/access.h"
#include "tercel/session.h"

namespace tercel {
namespace {

/// Its body has no steps.
constexpr std::string_view kCountedLoop = R"(
  g (int64 n, float[1] x) => (y) {
    y = Loop<body = b (int64 i, bool go, float[1] v) => (bool go, float[1] v) {}>(n, "", x)
  })";

constexpr std::string_view kZerosOfLength = "g (int64[1] n) => (y) { y = ConstantOfShape(n) }";

std::vector<Tensor> loop_inputs(int64_t count) { return {scalar_tensor(count), Tensor::ones({1})}; }

TEST(RunLimits, ATimeLimitEndsAnEndlessLoop) {
  const Session session(text_model(kCountedLoop), {.time_limit = std::chrono::milliseconds(200)});
  EXPECT_TRUE(fails_with([&] { session.run(loop_inputs(INT64_MAX)); }, {"(Loop)", "time limit of 0.2 s"}));
  EXPECT_EQ(session.run(loop_inputs(1))[0].get({0}), 1);
}

TEST(RunLimits, ACancelCountsFromWhenTheInputsWereGiven) {
  const Session session(text_model(kZerosOfLength));
  const std::map<std::string, Value> inputs{{"n", vector_tensor<int64_t>({3})}};
  const BoundRun bound = SessionAccess::bind(session, inputs);
  session.cancel();
  EXPECT_TRUE(fails_with([&] { bound.run(); }, {"cancelled"}));
  EXPECT_EQ(session.run_named(inputs)[0].tensor().size(), 3);
}

TEST(RunLimits, ALongLoopIsWatchedBetweenItsSlices) {
  constexpr int64_t kItems = 1001;
  constexpr int64_t kCostly = 1'000'000'000;
  for (const int threads : {1, 3}) {
    std::vector<int> visits(kItems);
    const auto stop_in_second_loop = [&] {
      if (visits.front() > 1) fail(ErrorCode::Cancelled, "enough");
    };
    const RunWatch watch(stop_in_second_loop);
    ThreadPool workers(threads);
    WatchedPool pool(workers, &watch);
    const auto visit = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i) ++visits[i];
      pool.check_watches();  // It must not throw in here.
    };
    pool.parallel_for(kItems, kCostly, visit);
    EXPECT_EQ(visits, std::vector<int>(kItems, 1));
    EXPECT_TRUE(fails_with([&] { pool.parallel_for(kItems, kCostly, visit); }, {"enough"}));
    EXPECT_EQ(visits.back(), 1);
  }
}

TEST(RunLimits, ABudgetRefusesATensorAndTheSessionGoesOn) {
  const Session session(text_model(kZerosOfLength), {.memory_budget = 1'000'000});
  const auto zeros = [&](int64_t length) { return session.run({vector_tensor<int64_t>({length})})[0]; };
  EXPECT_TRUE(fails_with([&] { zeros(int64_t{1} << 40); }, {"(ConstantOfShape)", "budget's 1000000"}));
  EXPECT_TRUE(fails_with([&] { zeros(300'000); }, {"budget"}));
  // Results that the caller keeps no longer count.
  std::vector<Tensor> kept;
  while (kept.size() < 20) kept.push_back(zeros(50'000));
  EXPECT_EQ(kept.back().size(), 50'000);
}

TEST(RunLimits, ABudgetCountsWeightsAndTheArena) {
  const Model model = text_model("g (float[N, 512] x) => (y) { " + filled_weights("w", "512, 512") +
                                 " a = MatMul(x, w) y = MatMul(a, w) }");
  EXPECT_TRUE(fails_with([&] { Session(model, {.memory_budget = 500'000}).run({Tensor::ones({1, 512})}); },
                         {"budget"}));
  const Session session(model, {.threads = 1, .memory_budget = 6'000'000});
  EXPECT_TRUE(fails_with([&] { session.run({Tensor::ones({1400, 512})}); }, {"budget"}));
  // An arena that is outgrown is given back.
  for (int64_t rows = 100; rows <= 400; rows += 20)
    EXPECT_EQ(session.run({Tensor::ones({rows, 512})})[0].size(), rows * 512);
}

TEST(RunLimits, MustNotBeNegative) {
  const Model model = text_model(kZerosOfLength);
  EXPECT_TRUE(fails_with([&] { Session(model, {.memory_budget = -1}); }, {"memory budget is -1"}));
  EXPECT_TRUE(
      fails_with([&] { Session(model, {.time_limit = std::chrono::seconds(-1)}); }, {"time limit is -1"}));
}

}  // namespace
}  // namespace tercel
