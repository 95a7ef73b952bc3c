#include <gmock/gmock.h>

#include "formats/onnx_text/parser.h"
#include "runtime/cache_slots.h"
#include "support/allocations.h"
#include "support/errors.h"
#include "support/text_models.h"
#include "tercel/session.h"
#include "tercel/tercel.h"

namespace tercel {
namespace {

using testing::ElementsAre;

/// It gives the sum of the last three inputs.
constexpr const char* kMovingSum = R"(g (float[N, 1] x, float[N, 2] past) => (float[N, 1] y, float[N, 2] next)
  <int64[1] one = {1}, int64[1] three = {3}> {
  all = Concat<axis = 1>(past, x)  y = ReduceSum(all, one)  next = Slice(all, one, three, one) })";

Tensor one_sample(float value) { return Tensor::constant({1, 1}, value); }

TEST(Stream, OutlivesItsSessionAndIsApartFromOthers) {
  std::optional<Session> session(text_model(kMovingSum));
  Stream first = session->stream({{"past", "next"}});
  Stream second = session->stream({{"past", "next"}});
  session.reset();
  std::vector<float> sums;
  for (const float x : {1.0F, 2.0F, 4.0F, 8.0F}) {
    sums.push_back(first.run({one_sample(x)}).at(0).get({0, 0}));
    second.run({one_sample(100)});
  }
  EXPECT_THAT(sums, ElementsAre(1, 3, 7, 14));
}

TEST(Stream, AWarmStepAndAResetAllocateNothing) {
  Stream stream = Session(text_model(kMovingSum)).stream({{"past", "next"}});
  const std::vector inputs{Tensor::ones({3, 1})};
  std::vector outputs{Tensor::zeros({3, 1})};
  const auto steps = [&] {
    stream.reset();
    for (int i = 0; i < 5; ++i) stream.run_into(inputs, outputs);
  };
  steps();
  EXPECT_EQ(count_allocations(steps), 0);
  EXPECT_THAT(outputs[0].values<float>(), ElementsAre(3, 3, 3));
}

TEST(Stream, AStepThatFailsLeavesTheState) {
  Stream stream = Session(text_model(kMovingSum)).stream({{"past", "next"}});
  stream.run({one_sample(5)});
  std::vector wrong{Tensor::zeros({2})};
  EXPECT_TRUE(fails_with([&] { stream.run_into(std::vector{one_sample(100)}, wrong); }, {"output 'y'"}));
  EXPECT_EQ(stream.run({one_sample(1)}).at(0).get({0, 0}), 6);
}

/// `nodes` define `y` and `all` from the inputs.
bool grows_in_place(const std::string& nodes) {
  const auto text = std::make_shared<const std::string>(
      R"(<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
      g (float[1, 2, 1, 8] x, float[1, 2, P, 8] past, float[1, 2, P, 8] other, float[1, 1, 16] q, int32[1] last,
         int32 total) => (y, all) {)" +
      nodes + "}");
  const Program program =
      compile(analyze(parse_model({"test.onnxtxt", text})), /*threads=*/1, /*optimize=*/true);
  return CacheFinder(program).find(1, 1).has_value();
}

TEST(Stream, ACacheGrowsInPlaceIfOnlyAttentionReadsIt) {
  const std::string joined = "all = Concat<axis = 2>(past, x) ";
  EXPECT_TRUE(grows_in_place(joined + "y = Attention(x, all, all2) all2 = Concat<axis = 2>(other, x)"));
  EXPECT_TRUE(grows_in_place(joined +
                             "t = Transpose<perm = [0, 1, 3, 2]>(all) s = MatMul(x, t) p = Softmax(s) "
                             "v = Concat<axis = 2>(other, x) y = MatMul(p, v)"));
  EXPECT_TRUE(grows_in_place(R"(y, all, v = Attention(x, x, x, "", past, other))"));
  EXPECT_TRUE(
      grows_in_place("y, all, v = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>"
                     "(q, q, q, past, other, last, total)"));
  EXPECT_FALSE(grows_in_place(joined + "y = Neg(all)"));
  EXPECT_FALSE(grows_in_place(joined + "y = Neg(past)"));
  EXPECT_FALSE(grows_in_place(joined + "y = Flatten(all)"));
  EXPECT_FALSE(grows_in_place("all = Concat<axis = 2>(x, past) y = Neg(x)"));
}

TEST(Stream, FromC) {
  const std::vector<std::byte> bytes = text_model(kMovingSum).to_bytes();
  tercel_session* session = nullptr;
  ASSERT_EQ(tercel_session_open_memory(bytes.data(), bytes.size(), nullptr, &session), TERCEL_OK);
  tercel_stream* stream = nullptr;
  const tercel_state states[] = {{"past", "next"}, {"past", "y"}};
  EXPECT_EQ(tercel_stream_open(session, states, 2, &stream), TERCEL_INVALID_ARGUMENT);
  ASSERT_EQ(tercel_stream_open(session, states, 1, &stream), TERCEL_OK);
  tercel_session_close(session);
  ASSERT_EQ(tercel_stream_info(stream)->input_count, 1);
  EXPECT_STREQ(tercel_stream_info(stream)->outputs[0]->name, "y");

  const std::int64_t shape[] = {1, 1};
  const float x = 2;
  float y = 0;
  const tercel_tensor input{"x", TERCEL_FLOAT32, 2, shape, &x, sizeof x};
  tercel_buffer output{.data = &y, .type = TERCEL_FLOAT32};
  EXPECT_EQ(tercel_stream_run_into(stream, &input, 1, &output, 1), TERCEL_BUFFER_TOO_SMALL);
  output.capacity = sizeof y;
  const auto step = [&] { EXPECT_EQ(tercel_stream_run_into(stream, &input, 1, &output, 1), TERCEL_OK); };
  step();
  step();
  EXPECT_EQ(y, 4);
  EXPECT_EQ(count_allocations(step), 0);

  EXPECT_EQ(tercel_stream_truncate(stream, 0), TERCEL_INVALID_ARGUMENT);
  EXPECT_EQ(tercel_stream_reset(stream), TERCEL_OK);
  tercel_results* results = nullptr;
  ASSERT_EQ(tercel_stream_run(stream, &input, 1, nullptr, 0, &results), TERCEL_OK);
  ASSERT_EQ(results->count, 1);
  EXPECT_EQ(*static_cast<const float*>(results->tensors[0].data), 2);
  tercel_results_free(results);
  tercel_stream_close(stream);
  EXPECT_EQ(tercel_stream_reset(nullptr), TERCEL_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace tercel
