#include "tercel/session.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "support/errors.h"
#include "support/text_models.h"
#include "tensor/access.h"

namespace tercel {
namespace {

using testing::Each;
using testing::ElementsAre;

std::vector<float> numbers_in(const Value& value) { return to_vector<float>(value.tensor()); }
Tensor float_list(const std::vector<float>& values) { return vector_tensor(values); }

/// Each test runs on the plain and on the optimised path.
class Running : public testing::TestWithParam<bool> {
 protected:
  static Session open(const Model& model) { return Session(model, {.threads = 2, .optimize = GetParam()}); }
  static Session open(std::string_view text) { return open(text_model(text)); }
};

INSTANTIATE_TEST_SUITE_P(Session, Running, testing::Bool());

TEST_P(Running, OutlivesTheBytesOfItsModel) {
  // Long enough not to be taken for a shape, and so copied for that reason.
  std::string twos = "2";
  for (int i = 1; i < 4096; ++i) twos += ", 2";
  std::vector<std::byte> bytes = text_model(fmt::format(R"(
    g (float[1, 4096] x, float[4096] d) => (y, z, w) <float[4096, 1] w = {{{0}}}, float[4096] d = {{{0}}}> {{
      c = Constant<value = float[4096] {{{0}}}>() a = Mul(x, c) b = Add(a, d) y = MatMul(b, w)
      s = Shape(x) z = ConstantOfShape<value = float[1] {{7}}>(s)
    }})",
                                                        twos))
                                     .to_bytes();
  const Session session = open(Model::from_bytes(bytes));
  std::fill(bytes.begin(), bytes.end(), std::byte{0xFF});

  const Tensor x = Tensor::ones({1, 4096});
  const std::vector<Tensor> results = session.run({x});
  EXPECT_THAT(numbers_in(results[0]), ElementsAre(8 * 4096));
  EXPECT_THAT(numbers_in(results[1]), Each(7));
  EXPECT_THAT(numbers_in(results[2]), Each(2));
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}, {"d", x.flatten()}})[0]), ElementsAre(6 * 4096));
}

constexpr std::string_view kSharedOutputs = R"(
  g (float[2] x) => (x, c, y, y, view, same, folded) <float[2] c = {5, 6}> {
    y = Neg(x) view = Flatten(y) same = Identity(x) folded = Neg(c)
  })";

void expect_shared_outputs(const std::vector<Tensor>& results) {
  std::vector<float> firsts;
  for (const Tensor& result : results) firsts.push_back(numbers_in(result).front());
  EXPECT_THAT(firsts, ElementsAre(1, 5, -1, -1, -1, 1, -5));
}

TEST_P(Running, ResultsShareMemoryWithNothing) {
  const Session session = open(kSharedOutputs);
  const Tensor x = float_list({1, 2});
  std::vector<Tensor> kept;
  for (int round = 0; round < 4; ++round) {
    std::vector<Tensor> results;
    if (round % 2 == 0) {
      results = session.run({x});
    } else {
      for (const Value& value : session.run_named({{"x", x}})) results.push_back(value.tensor());
    }
    expect_shared_outputs(results);
    for (Tensor& result : results) kept.emplace_back(result).mutable_values<float>()[0] = 99;
  }
  std::set<const void*> places{x.data()};
  for (const Tensor& result : kept) EXPECT_TRUE(places.insert(result.data()).second);

  const std::vector<Value> twice = session.run_named({{"x", x}}, {"view", "view"});
  EXPECT_NE(twice[0].tensor().data(), twice[1].tensor().data());
}

TEST_P(Running, FillsOutputsThatAreInputsConstantsOrRepeated) {
  const Session session = open(kSharedOutputs);
  const std::vector inputs{float_list({1, 2})};
  std::vector<Tensor> outputs;
  for (const Tensor& result : session.run(inputs)) outputs.push_back(Tensor::zeros(result.shape()));
  session.run_into(inputs, outputs);
  expect_shared_outputs(outputs);
}

constexpr std::string_view kSumAndDifference =
    "g (float[N] left, float[N] right) => (sum, difference) { sum = Add(left, right) difference = Sub(left, "
    "right) }";

TEST_P(Running, RefusesWrongInputs) {
  const Session session = open(kSumAndDifference);
  const Tensor x = Tensor::ones({2});
  EXPECT_TRUE(fails_with([&] { session.run({x}); }, {"2 inputs (left, right)", "got 1"}));
  EXPECT_TRUE(fails_with([&] { session.run({x, x.cast(DataType::Float64)}); }, {"'right'", "float64"}));
  EXPECT_TRUE(fails_with([&] { session.run({x, Tensor()}); }, {"'right'"}));
  EXPECT_TRUE(fails_with([&] { session.run({x.reshape({1, 2}), x}); }, {"'left'", "[N]", "[1, 2]"}));
  EXPECT_TRUE(fails_with([&] { session.run({x, Tensor::ones({3})}); }, {"Add", "[2]", "[3]"}));
  EXPECT_TRUE(fails_with([&] { session.run_named({{"left", x}}); }, {"missing input: 'right'"}));
  EXPECT_TRUE(fails_with([&] { session.run_named({{"lefft", x}}); }, {"no input 'lefft'", "'left'"}));
  EXPECT_TRUE(
      fails_with([&] { session.run_named({}, {"total"}); }, {"no output 'total'", "sum, difference"}));
  EXPECT_THAT(numbers_in(session.run({x, x})[0]), ElementsAre(2, 2));
}

TEST_P(Running, RefusesWrongOutputs) {
  const Session session = open(kSumAndDifference);
  const std::vector inputs{Tensor::ones({2}), Tensor::ones({2})};
  const auto refuses = [&](std::vector<Tensor> outputs, std::string_view reason) {
    return fails_with([&] { session.run_into(inputs, outputs); }, {reason});
  };
  std::vector<float> memory(3);
  const Tensor front = Tensor::borrow(std::span(memory).first(2), {2});
  EXPECT_TRUE(refuses({front}, "2 outputs"));
  EXPECT_TRUE(refuses({front, Tensor::zeros({1})}, "'difference' is float[2]"));
  EXPECT_TRUE(refuses({front, Tensor::zeros({2}, DataType::Int32)}, "is int32[2]"));
  EXPECT_TRUE(refuses({front, inputs[1]}, "'difference' overlaps"));
  EXPECT_TRUE(refuses({front, Tensor::borrow(std::span(memory).last(2), {2})}, "'difference' overlaps"));
  const std::vector<float> fixed(2);
  EXPECT_TRUE(refuses({front, Tensor::borrow(std::span(fixed), {2})}, "read-only"));
  EXPECT_THAT(memory, Each(0));
}

TEST_P(Running, WorksAfterAFailureInMidRun) {
  const Session session =
      open("g (float[3] x, int64[1] i) => (y) { a = Neg(x) b = Gather(a, i) y = Abs(b) }");
  const auto pick = [&](int64_t i) { return session.run({float_list({1, 2, 3}), Tensor::constant({1}, i)}); };
  for (const int64_t i : {0, 2}) {
    EXPECT_TRUE(fails_with([&] { pick(7); }, {"Gather", "7"}));
    EXPECT_THAT(numbers_in(pick(i)[0]), ElementsAre(i + 1));
  }
}

TEST_P(Running, LetsACallerOverrideADefault) {
  const Session session =
      open("g (float[1] k, float[2] x) => (y) <float[1] k = {3}> { square = Mul(k, k) y = Mul(x, square) }");
  const Tensor x = float_list({1, 2});
  EXPECT_EQ(session.inputs().size(), 1);
  EXPECT_THAT(numbers_in(session.run({x})[0]), ElementsAre(9, 18));
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}, {"k", float_list({2})}})[0]), ElementsAre(4, 8));
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}})[0]), ElementsAre(9, 18));
  EXPECT_TRUE(fails_with([&] { session.run_named({{"x", x}, {"k", x}}); }, {"'k'", "[1]"}));
}

TEST_P(Running, TakesASparseInitializerAsADefault) {
  const Session session = open(R"(
    g (float[2] s, float[2] x, float[2] w) => (y)
      <float[2] w = {1, 2}, sparse_tensor(float[2]) s = {values: float[1] {5}, indices: int64[1] {1}}>
      { y = Sum(s, x, w) })");
  const Tensor x = float_list({10, 20});
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}})[0]), ElementsAre(11, 27));
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}, {"w", x}})[0]), ElementsAre(20, 45));
  EXPECT_THAT(numbers_in(session.run_named({{"x", x}, {"s", x}})[0]), ElementsAre(21, 42));
}

TEST_P(Running, DoesNotTrustTheDeclarationOfADefaultThatContradictsIt) {
  const Session session = open(R"(
    g (float[1] v, float[2] w) => (n, y) <float[1] v = {1}, float[3] w = {1, 2, 3}> { n = Shape(w) y = Neg(v) })");
  const Tensor v = float_list({4});
  EXPECT_THAT(numbers_in(session.run({})[0]), ElementsAre(3));
  EXPECT_TRUE(fails_with([&] { session.run_named({{"v", v}}); }, {"give 'w' too", "[2]", "[3]"}));
  EXPECT_THAT(numbers_in(session.run_named({{"v", v}, {"w", float_list({1, 2})}})[0]), ElementsAre(2));
}

/// Each element of the result is 3 * x + N.
constexpr std::string_view kScaleAndCount = R"(
  g (float[N, 2] x) => (y) <float[2, 2] w = {1, 2, 2, 1}> {
    p = MatMul(x, w) n = Shape<end = 1>(x) f = Cast<to = 1>(n) a = Abs(p) y = Add(a, f)
  })";

void expect_scale_and_count(const Session& session, int64_t rows, float value) {
  const Tensor y = session.run({Tensor::constant({rows, 2}, value)})[0];
  EXPECT_THAT(y.shape(), ElementsAre(rows, 2));
  const std::span<const float> values = y.values<float>();
  EXPECT_EQ(std::count(values.begin(), values.end(), 3 * value + static_cast<float>(rows)), 2 * rows);
}

TEST_P(Running, TakesMoreShapesThanItKeepsPlansFor) {
  const Session session = open(kScaleAndCount);
  for (int64_t i = 0; i < 450; ++i) expect_scale_and_count(session, i * 7 % 150, 2);
}

TEST_P(Running, FollowsShapesThatDependOnData) {
  const Session session = open(R"(g (float[N] x) => (y, count) <float zero = {0}, float[1, 1] w = {10}> {
    n = Neg(x) keep = Less(n, zero) kept = Compress(n, keep) column = Flatten(kept)
    p = MatMul(column, w) y = Abs(p) count = Size(kept)
  })");
  const std::vector<Tensor> first = session.run({float_list({1, -2, 3})});
  const std::vector<Tensor> none = session.run({float_list({-1, -2, -3})});
  EXPECT_THAT(numbers_in(first[0]), ElementsAre(10, 30));
  EXPECT_THAT(numbers_in(first[1]), ElementsAre(2));
  EXPECT_THAT(none[0].shape(), ElementsAre(0, 1));

  std::vector<Tensor> outputs = first;
  session.run_into(std::vector{float_list({0, 4, 5})}, outputs);
  EXPECT_THAT(numbers_in(outputs[0]), ElementsAre(40, 50));
  EXPECT_TRUE(fails_with([&] { session.run_into(std::vector{float_list({1, 2, 3})}, outputs); },
                         {"'y' is float[3, 1]"}));
}

}  // namespace
}  // namespace tercel
