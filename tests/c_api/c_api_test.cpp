#include <gmock/gmock.h>

#include <thread>

#include "c_api/guard.h"
#include "support/allocations.h"
#include "support/temporary_folder.h"
#include "support/text_models.h"
#include "tercel/tercel.h"

namespace tercel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StrEq;

using OwnedCSession = std::unique_ptr<tercel_session, decltype(&tercel_session_close)>;
using OwnedCResults = std::unique_ptr<tercel_results, decltype(&tercel_results_free)>;

constexpr const char* kSumAndDifferenceText =
    "g (float[N] a, float[N] b) => (float[N] sum, float[N] difference) { sum = Add(a, b) difference = Sub(a, "
    "b) }";
constexpr const char* kEndlessLoop = R"(g (float[1] x) => (y) <int64 n = {1000000000000}, bool yes = {1}> {
  y = Loop<body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c) w = Sin(v) }>(n, yes, x) })";
constexpr std::int64_t kOneElement = 1;
constexpr std::int64_t kTwoElements = 2;
constexpr std::int64_t kThreeElements = 3;

/// From an odd address, and memory that is then overwritten.
OwnedCSession open_c_model(const Model& model, const tercel_options* options = nullptr) {
  std::vector<std::byte> bytes = model.to_bytes();
  bytes.insert(bytes.begin(), std::byte{0});
  tercel_session* session = nullptr;
  EXPECT_EQ(tercel_session_open_memory(&bytes[1], bytes.size() - 1, options, &session), TERCEL_OK)
      << tercel_last_error();
  std::fill(bytes.begin(), bytes.end(), std::byte{0xff});
  return {session, tercel_session_close};
}

OwnedCSession open_c_text(std::string_view text, const tercel_options* options = nullptr) {
  return open_c_model(text_model(text), options);
}

tercel_tensor c_floats(const char* name, const float* data, const std::int64_t& size) {
  return {name, TERCEL_FLOAT32, 1, &size, data, size * sizeof(float)};
}

OwnedCResults run_c_session(const OwnedCSession& session, const std::vector<tercel_tensor>& inputs,
                            const std::vector<const char*>& names = {}) {
  tercel_results* results = nullptr;
  EXPECT_EQ(
      tercel_session_run(session.get(), inputs.data(), inputs.size(), names.data(), names.size(), &results),
      TERCEL_OK)
      << tercel_last_error();
  return {results, tercel_results_free};
}

template <class T>
std::vector<T> c_values(const tercel_tensor& tensor) {
  const auto* first = static_cast<const T*>(tensor.data);
  const size_t count = tensor.bytes / sizeof(T);
  return {first, first + count};
}

void expect_c_failure(tercel_status status, tercel_status expected, const char* message) {
  EXPECT_EQ(status, expected) << message;
  EXPECT_THAT(tercel_last_error(), HasSubstr(message));
}

class CRun : public testing::Test {
 public:
  tercel_status run(size_t input_count = 2, size_t output_count = 2) {
    return tercel_session_run_into(session.get(), inputs, input_count, outputs, output_count);
  }

  OwnedCSession session = open_c_text(kSumAndDifferenceText);
  float a[3] = {5, 7, 9};
  float b[3] = {1, 2, 3};
  float sum[4] = {};
  float difference[3] = {};
  tercel_tensor inputs[2] = {c_floats("b", b, kThreeElements), c_floats("a", a, kThreeElements)};
  tercel_buffer outputs[2] = {{"difference", difference, sizeof difference, TERCEL_FLOAT32},
                              {"sum", sum, sizeof sum, TERCEL_FLOAT32}};
};

TEST_F(CRun, GoesByNameOrByPosition) {
  ASSERT_EQ(run(), TERCEL_OK);
  EXPECT_THAT(sum, ElementsAre(6, 9, 12, 0));
  EXPECT_THAT(difference, ElementsAre(4, 5, 6));
  EXPECT_EQ(std::tuple(outputs[1].rank, outputs[1].shape[0], outputs[1].bytes), std::tuple(1, 3, 12U));
  inputs[0].name = inputs[1].name = outputs[0].name = outputs[1].name = nullptr;
  ASSERT_EQ(run(), TERCEL_OK);
  EXPECT_THAT(sum, ElementsAre(-4, -5, -6, 0));
}

TEST_F(CRun, AllocatesNothingOnceWarm) {
  const auto alternate = [&] {
    for (const std::int64_t size : {3, 2, 3, 2}) {
      inputs[0] = c_floats("b", b, size);
      inputs[1] = c_floats("a", a, size);
      EXPECT_EQ(run(2, 2) + run(2, 1), TERCEL_OK);
    }
  };
  EXPECT_GT(count_allocations(alternate), 0);
  EXPECT_EQ(count_allocations(alternate), 0);
}

TEST_F(CRun, TellsAllShapesWhenABufferIsTooSmall) {
  outputs[0] = {"difference", nullptr, 0, TERCEL_FLOAT32};
  outputs[1].capacity = 8;
  expect_c_failure(run(), TERCEL_BUFFER_TOO_SMALL,
                   "'sum' is float[3] and needs 12 bytes, but its buffer has 8; output 'difference'");
  for (const tercel_buffer& output : outputs)
    EXPECT_EQ(std::pair(output.shape[0], output.bytes), std::pair(3L, 12UL));
  EXPECT_EQ(sum[2], 0);
}

TEST_F(CRun, TakesEmptyTensorsWithoutMemory) {
  const std::int64_t none = 0;
  inputs[0] = inputs[1] = c_floats(nullptr, nullptr, none);
  outputs[0] = outputs[1] = {.type = TERCEL_FLOAT32, .bytes = 99};
  ASSERT_EQ(run(), TERCEL_OK);
  EXPECT_EQ(outputs[1].bytes, 0);
}

TEST_F(CRun, RefusesBadInputs) {
  const std::int64_t huge[] = {INT64_MAX, INT64_MAX};
  const std::int64_t negative = -3;
  const std::pair<tercel_tensor, const char*> cases[] = {
      {{"c", TERCEL_FLOAT32, 1, &kThreeElements, b, 12}, "no input 'c'; its inputs are: a, b"},
      {{"a", TERCEL_FLOAT32, 1, &kThreeElements, b, 12}, "input 'a' is given twice"},
      {{"b", TERCEL_INT32, 1, &kThreeElements, b, 12}, "input 'b' must hold float"},
      {{"b", -7, 1, &kThreeElements, b, 12}, "input 'b': type is -7"},
      {{"b", TERCEL_FLOAT32, -1, &kThreeElements, b, 12}, "rank is -1"},
      {{"b", TERCEL_FLOAT32, 1, nullptr, b, 12}, "shape is NULL"},
      {{"b", TERCEL_FLOAT32, 1, &kThreeElements, nullptr, 12}, "data is NULL"},
      {{"b", TERCEL_FLOAT32, 1, &kThreeElements, b, 3}, "float[3] takes 12 bytes, but bytes is 3"},
      {{"b", TERCEL_FLOAT32, 1, &negative, b, 12}, "input 'b': "},
      {{"b", TERCEL_FLOAT32, 2, huge, b, 4}, "input 'b': "},
      {{"b", TERCEL_FLOAT32, 0, nullptr, b, 4}, "must have shape [N], but has []"},
  };
  for (const auto& [input, message] : cases) {
    inputs[0] = input;
    expect_c_failure(run(), TERCEL_INVALID_ARGUMENT, message);
    tercel_results* results = nullptr;
    expect_c_failure(tercel_session_run(session.get(), inputs, 2, nullptr, 0, &results),
                     TERCEL_INVALID_ARGUMENT, message);
  }
  inputs[0] = c_floats("b", b, kThreeElements);
  expect_c_failure(run(1), TERCEL_INVALID_ARGUMENT, "missing input: 'a'");
  EXPECT_EQ(run(), TERCEL_OK);
}

TEST_F(CRun, RefusesBadBuffers) {
  const std::pair<tercel_buffer, const char*> cases[] = {
      {{"sun", sum, 12, TERCEL_FLOAT32}, "did you mean 'sum'?"},
      {{"difference", sum, 12, TERCEL_FLOAT32}, "given twice"},
      {{"sum", sum, 12, TERCEL_INT32}, "holds float, but its buffer's type is int32"},
      {{"sum", sum, 12, TERCEL_UNDEFINED}, "no element type"},
      {{"sum", nullptr, 12, TERCEL_FLOAT32}, "data is NULL"},
      {{"sum", reinterpret_cast<char*>(sum) + 1, 12, TERCEL_FLOAT32}, "not aligned"},
      {{"sum", a, 12, TERCEL_FLOAT32}, "overlaps"},
      {{"sum", &difference[2], 4, TERCEL_FLOAT32}, "overlaps"},
  };
  for (const auto& [output, message] : cases) {
    outputs[1] = output;
    expect_c_failure(run(), TERCEL_INVALID_ARGUMENT, message);
  }
}

TEST_F(CRun, RefusesNullPointers) {
  const auto expect_null = [](tercel_status status) {
    expect_c_failure(status, TERCEL_INVALID_ARGUMENT, "is NULL");
  };
  tercel_session* other = session.get();
  expect_null(tercel_session_open(nullptr, nullptr, &other));
  EXPECT_EQ(other, nullptr);
  expect_null(tercel_session_open("model.onnx", nullptr, nullptr));
  expect_null(tercel_session_open_memory(nullptr, 1, nullptr, &other));
  expect_null(tercel_session_run_into(nullptr, inputs, 2, outputs, 2));
  expect_null(tercel_session_run_into(session.get(), nullptr, 2, outputs, 2));
  expect_null(tercel_session_run_into(session.get(), inputs, 2, nullptr, 2));
  expect_null(tercel_session_run(session.get(), inputs, 2, nullptr, 0, nullptr));
  expect_null(tercel_session_profile(session.get(), inputs, 2, 1, nullptr));
  EXPECT_EQ(tercel_session_info(nullptr), nullptr);
  tercel_session_cancel(nullptr);
  tercel_session_close(nullptr);
  tercel_results_free(nullptr);
  tercel_profile_free(nullptr);
}

TEST_F(CRun, GivesResultsAndProfilesThatOutliveTheSession) {
  const OwnedCResults results = run_c_session(session, {inputs[0], inputs[1]}, {"difference"});
  tercel_profile* profile = nullptr;
  ASSERT_EQ(tercel_session_profile(session.get(), inputs, 2, 3, &profile), TERCEL_OK);
  session.reset();
  ASSERT_EQ(results->count, 1);
  EXPECT_STREQ(results->tensors[0].name, "difference");
  EXPECT_THAT(c_values<float>(results->tensors[0]), ElementsAre(4, 5, 6));
  EXPECT_EQ(profile->runs, 3);
  std::vector<std::string> types;
  for (const tercel_step* step : std::span(profile->steps, profile->step_count)) {
    types.emplace_back(step->type);
    EXPECT_EQ(step->bytes, 36);
    EXPECT_THAT(step->dynamic_cause, HasSubstr("N"));
    EXPECT_LE(step->p10_us, step->p90_us);
  }
  EXPECT_THAT(types, testing::UnorderedElementsAre("Add", "Sub"));
  tercel_profile_free(profile);
}

TEST(CApi, DescribesAModel) {
  Model model = text_model("g (float[N, ?, 2] x) => (y, s) { y = Relu(x) s = SequenceConstruct(x) }");
  model.set_labels({"cat", "Bär"});
  tercel_options options = TERCEL_OPTIONS_INIT;
  options.threads = 3;
  const OwnedCSession session = open_c_model(model, &options);
  const tercel_info& info = *tercel_session_info(session.get());
  ASSERT_EQ(std::tuple(info.input_count, info.output_count, info.metadata_count), std::tuple(1U, 2U, 1U));
  const tercel_spec& x = *info.inputs[0];
  EXPECT_STREQ(x.name, "x");
  EXPECT_EQ(x.type, TERCEL_FLOAT32);
  EXPECT_THAT(std::vector(x.shape, x.shape + x.rank), ElementsAre(-1, -1, 2));
  EXPECT_THAT(std::vector(x.dimension_names, x.dimension_names + x.rank),
              ElementsAre(StrEq("N"), StrEq(""), StrEq("")));
  EXPECT_STREQ(info.outputs[1]->type_text, "seq(tensor(float))");
  EXPECT_EQ(std::pair(info.outputs[1]->type, info.outputs[1]->rank), std::pair(0, -1));
  EXPECT_THAT(std::vector(info.labels, info.labels + info.label_count),
              ElementsAre(StrEq("cat"), StrEq("Bär")));
  EXPECT_STREQ(info.metadata_keys[0], "labels");
  EXPECT_STREQ(info.metadata_values[0], "cat\nBär");
  EXPECT_EQ(info.threads, 3);
}

TEST(CApi, OpensFilesAndTellsWhyNot) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "modèle.onnx";
  tercel_session* session = nullptr;
  expect_c_failure(tercel_session_open(path.c_str(), nullptr, &session), TERCEL_IO_ERROR, "modèle.onnx");
  text_model("g (float[1] x) => (y) { y = local.Mystery(x) }").save(path);
  expect_c_failure(tercel_session_open(path.c_str(), nullptr, &session), TERCEL_UNSUPPORTED, "Mystery");
  EXPECT_EQ(tercel_session_open_memory("\x08", 1, nullptr, &session), TERCEL_INVALID_MODEL);
  text_model(kSumAndDifferenceText).save(path);
  EXPECT_EQ(tercel_session_open(path.c_str(), nullptr, &session), TERCEL_OK);
  tercel_session_close(session);
}

TEST(CApi, TakesTheOptionsOfALaterVersionUnlessOneIsSet) {
  struct {
    tercel_options known = TERCEL_OPTIONS_INIT;
    std::int64_t later = 0;
  } options;
  options.known.struct_size = sizeof options;
  EXPECT_TRUE(open_c_text(kSumAndDifferenceText, &options.known));
  options.later = 1;
  tercel_session* session = nullptr;
  expect_c_failure(tercel_session_open("", &options.known, &session), TERCEL_UNSUPPORTED, "newer library");
  options.known.struct_size = 0;
  expect_c_failure(tercel_session_open("", &options.known, &session), TERCEL_INVALID_ARGUMENT,
                   "TERCEL_OPTIONS_INIT");
}

TEST(CApi, ANewerOpsetNeedsAnOptionThatAnOlderCallerLacks) {
  const std::vector<std::byte> model = text_model(kSumAndDifferenceText, 99).to_bytes();
  tercel_options options = TERCEL_OPTIONS_INIT;
  options.allow_newer_opset = 1;
  tercel_session* session = nullptr;
  EXPECT_EQ(tercel_session_open_memory(model.data(), model.size(), &options, &session), TERCEL_OK);
  tercel_session_close(session);
  options.struct_size = offsetof(tercel_options, allow_newer_opset);
  expect_c_failure(tercel_session_open_memory(model.data(), model.size(), &options, &session),
                   TERCEL_UNSUPPORTED, "opset 99");
}

TEST(CApi, GivesShapesThatDependOnData) {
  const OwnedCSession session =
      open_c_text("g (bool[3] x) => (at, n) { at = NonZero(x) n = Cast<to = 6>(x) }");
  const std::uint8_t flags[] = {255, 0, 2};
  const tercel_tensor input = {"x", TERCEL_BOOL, 1, &kThreeElements, flags, 3};
  const OwnedCResults results = run_c_session(session, {input});
  EXPECT_THAT(c_values<std::int64_t>(results->tensors[0]), ElementsAre(0, 2));
  EXPECT_THAT(c_values<std::int32_t>(results->tensors[1]), ElementsAre(1, 0, 1));
  std::int64_t at[2] = {};
  tercel_buffer output = {"at", at, 8, TERCEL_INT64};
  expect_c_failure(tercel_session_run_into(session.get(), &input, 1, &output, 1), TERCEL_BUFFER_TOO_SMALL,
                   "int64[1, 2]");
  output.capacity = output.bytes;
  EXPECT_EQ(tercel_session_run_into(session.get(), &input, 1, &output, 1), TERCEL_OK);
  EXPECT_THAT(at, ElementsAre(0, 2));
}

TEST(CApi, CarriesStrings) {
  const OwnedCSession session = open_c_text("g (string[2] x) => (y) { y = StringConcat(x, x) }");
  const char* words[] = {"é", ""};
  const tercel_tensor input = {"x",         TERCEL_STRING, 1, &kTwoElements, static_cast<const void*>(words),
                               sizeof words};
  EXPECT_THAT(c_values<const char*>(run_c_session(session, {input})->tensors[0]),
              ElementsAre(StrEq("éé"), StrEq("")));
  tercel_buffer output = {.type = TERCEL_STRING};
  expect_c_failure(tercel_session_run_into(session.get(), &input, 1, &output, 1), TERCEL_UNSUPPORTED,
                   "strings");
  words[1] = nullptr;
  expect_c_failure(tercel_session_run_into(session.get(), &input, 1, nullptr, 0), TERCEL_INVALID_ARGUMENT,
                   "is NULL");
}

TEST(CApi, RefusesSequencesButGivesTheOtherOutputs) {
  const OwnedCSession session =
      open_c_text("g (float[1] x) => (s, y) { s = SequenceConstruct(x) y = Neg(x) }");
  const float x = 2;
  float y = 0;
  const tercel_tensor input = c_floats("x", &x, kOneElement);
  tercel_results* results = nullptr;
  tercel_buffer output = {"s", &y, sizeof y, TERCEL_FLOAT32};
  expect_c_failure(tercel_session_run(session.get(), &input, 1, nullptr, 0, &results), TERCEL_UNSUPPORTED,
                   "'s' is seq(");
  expect_c_failure(tercel_session_run_into(session.get(), &input, 1, &output, 1), TERCEL_UNSUPPORTED,
                   "'s' is seq(");
  output.name = "y";
  EXPECT_EQ(tercel_session_run_into(session.get(), &input, 1, &output, 1), TERCEL_OK);
  EXPECT_EQ(y, -2);
  EXPECT_THAT(c_values<float>(run_c_session(session, {input}, {"y"})->tensors[0]), ElementsAre(-2));

  const OwnedCSession taker = open_c_text("g (seq(float[1]) x) => (y) { y = SequenceLength(x) }");
  expect_c_failure(tercel_session_run_into(taker.get(), &input, 1, nullptr, 0), TERCEL_UNSUPPORTED,
                   "'x' is seq(");
}

TEST(CApi, KnowsOfDefaultsAndOptionals) {
  const OwnedCSession session = open_c_text(
      "g (float[1] x, optional(float[1]) o, float[1] w = {10}) => (y, p) { y = Mul(x, w) p = Identity(o) }");
  const float three = 3;
  const tercel_tensor inputs[] = {c_floats("x", &three, kOneElement), c_floats("w", &three, kOneElement)};
  const OwnedCResults results = run_c_session(session, {inputs[0]});
  EXPECT_THAT(c_values<float>(results->tensors[0]), ElementsAre(30));
  EXPECT_EQ(results->tensors[1].type, TERCEL_UNDEFINED);
  float y = 0;
  tercel_buffer output = {"y", &y, sizeof y, TERCEL_FLOAT32};
  EXPECT_EQ(tercel_session_run_into(session.get(), inputs, 2, &output, 1), TERCEL_OK);
  EXPECT_EQ(y, 9);
  output.name = "p";
  expect_c_failure(tercel_session_run_into(session.get(), inputs, 2, &output, 1), TERCEL_UNSUPPORTED,
                   "holds no tensor");
}

TEST(CApi, StopsARunWhenToldOrOutOfTime) {
  const float x = 1;
  const tercel_tensor input = c_floats("x", &x, kOneElement);
  tercel_options options = TERCEL_OPTIONS_INIT;
  options.time_limit_us = 2000;
  EXPECT_EQ(tercel_session_run_into(open_c_text(kEndlessLoop, &options).get(), &input, 1, nullptr, 0),
            TERCEL_CANCELLED);

  const OwnedCSession session = open_c_text(kEndlessLoop);
  const std::jthread canceller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) tercel_session_cancel(session.get());
  });
  EXPECT_EQ(tercel_session_run_into(session.get(), &input, 1, nullptr, 0), TERCEL_CANCELLED);
}

TEST(CApi, ReportsALackOfMemory) {
  const auto status_for = [](std::int64_t size, const tercel_options* options) {
    const OwnedCSession session = open_c_text("g (int64[1] n) => (y) { y = ConstantOfShape(n) }", options);
    const tercel_tensor input = {"n", TERCEL_INT64, 1, &kOneElement, &size, sizeof size};
    return tercel_session_run_into(session.get(), &input, 1, nullptr, 0);
  };
  tercel_options options = TERCEL_OPTIONS_INIT;
  options.memory_budget = 1 << 20;
  EXPECT_EQ(status_for(1000, &options), TERCEL_OK);
  EXPECT_EQ(status_for(1 << 20, &options), TERCEL_LIMIT_EXCEEDED);
  EXPECT_EQ(status_of_call([] { throw std::bad_alloc(); }), TERCEL_OUT_OF_MEMORY);
  EXPECT_THAT(tercel_last_error(), HasSubstr("not enough memory"));
}

}  // namespace
}  // namespace tercel
