#include "optimize/analysis.h"

#include <gmock/gmock.h>

#include "graph/model_access.h"
#include "support/errors.h"
#include "support/text_models.h"
#include "tercel/session.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Analysis analyze_text(std::string_view text) { return analyze(ModelAccess::definition(text_model(text))); }

std::vector<std::string> causes_of_value(const Analysis& analysis, const std::string& name) {
  std::vector<std::string> texts;
  for (const Cause& cause : shape_causes(analysis.facts.at(name))) texts.push_back(describe(cause));
  return texts;
}

testing::AssertionResult load_fails(std::string_view text, std::initializer_list<std::string_view> parts) {
  return fails_with([&] { const Session session(text_model(text)); }, parts);
}

TEST(Analysis, FollowsSizesThroughShapeArithmetic) {
  const Analysis analysis = analyze_text(R"(
    g (float[batch, time, 8] x) => (y, rows, fixed) <int64[1] at = {0}, int64[1] rest = {-1}, int64[1] last = {2}> {
      s = Shape(x) n = Gather(s, at) t = Concat<axis = 0>(n, rest) y = Reshape(x, t)
      rows = ConstantOfShape(n) width = Gather(s, last) fixed = ConstantOfShape(width)
    })");
  EXPECT_EQ(describe(analysis.facts.at("y")), "float[batch, 8*time]");
  EXPECT_THAT(causes_of_value(analysis, "y"),
              ElementsAre("input 'x' axis 0 (batch)", "input 'x' axis 1 (time)"));
  EXPECT_THAT(causes_of_value(analysis, "rows"), ElementsAre("input 'x' axis 0 (batch)"));
  EXPECT_EQ(static_shape(analysis.facts.at("fixed")), Shape{8});
}

TEST(Analysis, BlamesDataAndUnknownRanks) {
  const Analysis analysis = analyze_text(R"(g (float[4] x, bool[4] keep, float[] any) => (y, z) {
    [filter] kept = Compress(x, keep) y = Relu(kept) z = Relu(any)
  })");
  EXPECT_THAT(causes_of_value(analysis, "y"), ElementsAre(HasSubstr("'filter' (Compress)")));
  EXPECT_EQ(describe(analysis.facts.at("z")), "float[...]");
  EXPECT_THAT(causes_of_value(analysis, "z"), ElementsAre(HasSubstr("'any'")));
}

TEST(Analysis, ManyInputsOfOneDimensionLeaveRoomForAnotherCause) {
  std::string inputs;
  std::string names;
  for (int i = 0; i < 40; ++i) {
    inputs += fmt::format("float[past] cache{}, ", i);
    names += fmt::format("cache{}, ", i);
  }
  const Analysis analysis =
      analyze_text(fmt::format("g ({}float[fresh] x) => (y) {{ y = Sum({}x) }}", inputs, names));
  EXPECT_THAT(causes_of_value(analysis, "y"), testing::Contains("input 'x' axis 0 (fresh)"));
}

TEST(Analysis, SortsNodes) {
  const Analysis analysis = analyze_text("g (float[2] x) => (y) { y = Abs(a) a = Neg(x) }");
  EXPECT_EQ(analysis.graph.nodes.front().op_type, "Neg");
}

TEST(Analysis, PointsAtTheNodeAtFault) {
  const auto refuses = [](std::string_view nodes, std::string_view reason) {
    return load_fails(
        fmt::format("g (float[1, 1, 4] x, float[3, 1, 1] w, float[2] b) => (y) {{ first = Abs(x)\n"
                    "  [culprit] {} }}",
                    nodes),
        {"test.onnxtxt:2:", "'culprit'", reason});
  };
  EXPECT_TRUE(refuses("y = Conv(x, w, b)", "the bias"));
  EXPECT_TRUE(refuses("y = Neg(y)", "cycle"));
  EXPECT_TRUE(refuses("y = Neg(a) [culprit] a = Neg(y)", "cycle"));
  EXPECT_TRUE(refuses("y = Neg(frist)", "undefined value 'frist'"));
  EXPECT_TRUE(refuses("y = Neg(firsts)", "'first'"));
  EXPECT_TRUE(refuses("y = Softmx(x)", "'Softmax'"));
  EXPECT_TRUE(refuses("y = Softmax<axes = 1>(x)", "'axis'"));
  EXPECT_TRUE(refuses("y = Add(x)", "2"));
  EXPECT_TRUE(refuses("y = Softmax<axis = @outer>(x)", "outside a function"));
}

TEST(Analysis, RefusesValuesWithTwoDefinitionsOrNone) {
  EXPECT_TRUE(load_fails("g (float[2] x) => (y) { y = Abs(x)\n    y = Neg(x) }",
                         {"test.onnxtxt:2:5", "'y' is defined twice"}));
  EXPECT_TRUE(load_fails("g (float[2] x) => (x) { x = Abs(x) }", {"'x' is defined twice"}));
  EXPECT_TRUE(load_fails("g (float[2] x) => (\n y) { z = Abs(x) }", {":2:2", "'y' is not computed"}));
}

TEST(Analysis, HoldsAnOutputToItsTypeButOnlyWarnsOfItsShape) {
  EXPECT_TRUE(load_fails("g (float[2] x) => (int64[2] y) { y = Abs(x) }", {"'y' is declared", "float[2]"}));
  EXPECT_THAT(analyze_text("g (float[2] x) => (float[3] y) { y = Abs(x) }").warnings,
              ElementsAre(HasSubstr("declared with shape [3]")));
}

TEST(Analysis, ListsAllThatIsUnsupportedAtOnce) {
  EXPECT_TRUE(load_fails(R"(g (float[2] x) => (y) {
    a = Levitate(x) b = Relu(a) c = Levitate(b)
    y = acme.Teleport(c)
  })",
                         {":2:5", "Levitate", "and 1 more", ":3:5", "Teleport"}));
}

TEST(Analysis, RunsANewerOpsetOnlyIfThatIsAllowed) {
  const std::string_view text = "g (float[1] x) => (y) { y = Neg(x) }";
  EXPECT_TRUE(fails_with([&] { Session(text_model(text, 99)); }, {"opset 99", "allow_newer_opset"}));
  const Session session(text_model(text, 99), {.allow_newer_opset = true});
  EXPECT_THAT(session.warnings(), ElementsAre(HasSubstr("opset 99")));
  EXPECT_EQ(session.run({Tensor::ones({1})})[0].get({0}), -1);
  EXPECT_TRUE(Session(text_model(text)).warnings().empty());
}

constexpr std::string_view kLocalFunctions = R"(
  <domain: "local", opset_import: ["" : 21]>
  Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }
  <domain: "local", overload: "bare", opset_import: ["" : 21]>
  Leak <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }
  <domain: "local", opset_import: ["" : 21, "local" : 1]>
  Twice <rate> (x) => (y) { t = local.Leak<slope: float = @rate>(x) y = local.Leak<slope: float = @rate>(t) }
  <domain: "local", opset_import: ["" : 21]>
  Bound (x, low) => (y, t) { y = Clip(x, low) t = Abs(y) }
  <domain: "local", opset_import: ["local" : 1]> Ping (x) => (y) { y = local.Pong(x) }
  <domain: "local", opset_import: ["local" : 1]> Pong (x) => (y) { y = local.Ping(x) })";

std::string calling_functions(std::string_view nodes) {
  return fmt::format("g (float x) => (y) <float t = {{-3}}> {{ {} }} {}", nodes, kLocalFunctions);
}

float called_on_minus_eight(std::string_view nodes) {
  return Session(text_model(calling_functions(nodes))).run({Tensor::constant({}, -8.0F)})[0].get({});
}

TEST(LocalFunctions, TakeAttributesDefaultsAndOverloads) {
  EXPECT_EQ(called_on_minus_eight("y = local.Leak<slope = 0.25>(x)"), -2);
  EXPECT_EQ(called_on_minus_eight("y = local.Leak(x)"), -4);
  EXPECT_FLOAT_EQ(called_on_minus_eight("y = local.Leak:bare(x)"), -0.08F);
  EXPECT_EQ(called_on_minus_eight("y = local.Twice<rate = 0.25>(x)"), -0.5);
  EXPECT_EQ(called_on_minus_eight("y = local.Twice(x)"), -2);
}

TEST(LocalFunctions, KeepTheirNamesApartAndAllowOmissions) {
  EXPECT_EQ(called_on_minus_eight("a = local.Twice(x) y = Add(a, t)"), -5);
  EXPECT_EQ(called_on_minus_eight("y = local.Bound(x)"), -8);
  EXPECT_EQ(called_on_minus_eight("a, y = local.Bound(x, t)"), 3);
}

TEST(LocalFunctions, ImportOpsetsOfTheirOwn) {
  const Analysis analysis = analyze_text(R"(
    g (float x) => (y) { a = local.Old(x) y = Abs(a) }
    <domain: "local", opset_import: ["other" : 3, "ai.onnx" : 13]> Old (x) => (y) { y = Neg(x) })");
  EXPECT_EQ(analysis.graph.nodes.front().opset, 13);
  EXPECT_EQ(analysis.graph.nodes.back().opset, 21);
}

TEST(LocalFunctions, RefuseWrongCalls) {
  EXPECT_TRUE(load_fails(calling_functions("y = local.Ping(x)"), {"test.onnxtxt:", "without end"}));
  EXPECT_TRUE(load_fails(calling_functions("y = local.Leak(x, x)"), {"has 2 inputs", "function has 1"}));
  EXPECT_TRUE(load_fails(calling_functions("y = local.Leak:other(x)"), {"Leak"}));
}

}  // namespace
}  // namespace tercel
