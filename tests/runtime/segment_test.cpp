#include <gtest/gtest.h>

#include <set>

#include "graph/model_access.h"
#include "runtime/executable.h"
#include "support/allocations.h"
#include "support/text_models.h"
#include "tercel/profile.h"

namespace tercel {
namespace {

Program program_of_text(const std::string& text) {
  return compile(analyze(ModelAccess::definition(text_model(text))), /*threads=*/1,
                 /*optimize=*/true);
}

TEST(Segments, AnIfOnAShapeIsResolvedInThePlan) {
  const Program program = program_of_text(R"(g (float[N] x) => (y) <int64 few = {4}> {
    n = Size(x) small = Less(n, few)
    y = If<then_branch = t () => (a) { a = Sin(x) }, else_branch = e () => (b) { b = Softmax(x) }>(small) })");
  for (const auto& [size, type] : {std::pair{3, "Sin"}, {5, "Softmax"}}) {
    const Plan plan = make_plan(program, {{DataType::Float32, {size}}});
    EXPECT_TRUE(plan.is_last);
    ASSERT_EQ(plan.steps.size(), 1);
    EXPECT_EQ(plan.steps.front().step->node.op_type, type);
    EXPECT_TRUE(plan.direct_outputs.front());
  }
}

TEST(Segments, LayersShareTheirPlansAndANewLengthKeepsTheRest) {
  const Program program =
      program_of_text(R"(g (float[N] x, float[P] k0, float[P] k1, float[P] k2) => (a, b, c, y) {
    a = Softmax(k0) b = Softmax(k1) c = Softmax(k2) y = Sin(x) })");
  std::vector<Value> slots(program.constants.size());
  const auto plan_for = [&](int64_t length, const Plan* previous) {
    for (size_t i = 0; i < 4; ++i) slots[program.inputs[i]] = Tensor::ones({i == 0 ? 2 : length});
    return make_plan(program, 0, slots, previous);
  };
  const Plan first = plan_for(5, nullptr);
  const Plan second = plan_for(6, &first);
  std::set<const Task*> tasks;
  for (const PlannedStep& planned : first.steps) tasks.insert(planned.task);
  EXPECT_EQ(tasks.size(), 2);
  for (const PlannedStep& planned : second.steps) tasks.insert(planned.task);
  EXPECT_EQ(tasks.size(), 3);
}

/// Like a voice detector, which has a network for each sample rate, and a state.
TEST(Segments, AWarmRunWithAnIfOnDataAllocatesNothing) {
  const Session session(text_model(R"(g (float[B, 1, T] x, float[B, 1, 1] state, int64 rate) => (y, next)
    <int64 high = {16000}, float[1, 1, 2] w = {1, -2}> {
    level = Abs(x) is_high = Equal(rate, high)
    p, next = If<then_branch = t () => (a, b) { c = Conv(level, w) a = GlobalMaxPool(c) b = Add(a, state) },
                 else_branch = e () => (d, f) { d = GlobalAveragePool(x) f = Tanh(state) }>(is_high)
    y = Sigmoid(p) })"));
  std::vector<std::vector<Tensor>> inputs;
  std::vector<std::vector<Tensor>> outputs;
  for (const auto& [batch, rate] : {std::pair<int64_t, int64_t>{1, 16000}, {1, 8000}, {40, 16000}}) {
    inputs.push_back({Tensor::ones({batch, 1, 64}), Tensor::ones({batch, 1, 1}), scalar_tensor(rate)});
    outputs.push_back(session.run(inputs.back()));
  }
  const auto alternate = [&] {
    for (const int i : {0, 0, 1, 2, 1, 0}) session.run_into(inputs[i], outputs[i]);
  };
  EXPECT_EQ(count_allocations(alternate), 0);
}

TEST(Segments, ALoopDoesNotCopyWhatItHandsOn) {
  const Executable executable(program_of_text(R"(g (int64 n, float[N] x) => (y) {
    y = Loop<body = b (int64 i, bool go, v) => (go, w) { w = Identity(v) }>(n, "", x) })"),
                              std::make_shared<ThreadPool>(1));
  const std::vector<Value> inputs{scalar_tensor<int64_t>(3), Tensor::ones({100'000})};
  EXPECT_EQ(executable.run(inputs).front().tensor().data(), inputs.back().tensor().data());
}

TEST(Segments, ALoopDoesNotCopyASequenceThatItAppendsTo) {
  for (const char* body : {"w = SequenceInsert(v, x)", R"(on = Less(i, n)
      w = If<then_branch = t () => (a) { a = SequenceInsert(v, x) }, else_branch = e () => (v) {}>(on))"}) {
    const Session session(text_model(fmt::format(R"(g (int64 n, float[2] x) => (y) {{ none = SequenceEmpty()
      all = Loop<body = b (int64 i, bool go, v) => (go, w) {{ {} }}>(n, "", none) y = SequenceLength(all) }})",
                                                 body)));
    // Each copy of an item allocates its shape.
    const auto allocations = [&](int64_t trips) {
      return count_allocations([&] { session.run({scalar_tensor(trips), Tensor::ones({2})}); });
    };
    const int64_t few = allocations(50);
    EXPECT_LT(allocations(500), 12 * few) << body;
  }
}

TEST(Segments, AProfileSurvivesABranchThatChangesBetweenRuns) {
  const Session session(text_model(R"(g (float[4] x) => (y) <float half = {0.5}> {
    r = RandomUniform<shape = [1]>() c = Less(r, half)
    y = If<then_branch = t () => (a) { a = Sin(x) }, else_branch = e () => (b) { s = Softmax(x) b = Cos(s) }>(c) })"));
  const RunProfile result = profile(session, {Tensor::ones({4})}, {.runs = 50});
  ASSERT_GE(result.steps.size(), 3);
  EXPECT_TRUE(result.steps.back().type == "Sin" || result.steps.back().type == "Cos");
}

}  // namespace
}  // namespace tercel
