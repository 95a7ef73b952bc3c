#include <gmock/gmock.h>

#include "support/text_models.h"
#include "tercel/tercel.h"
#include "threads/callers.h"

namespace tercel {
namespace {

/// Fails once, and then runs in both ways. The error must outlast other callers' errors.
void negate_through_c(const tercel_session* session, int caller, std::int64_t length) {
  const std::vector<float> x(length, static_cast<float>(caller));
  const std::vector<float> expected(length, -static_cast<float>(caller));
  std::vector<float> y(length, 1);
  const size_t bytes = x.size() * sizeof(float);
  const tercel_tensor input = {"x", TERCEL_FLOAT32, 1, &length, x.data(), bytes};
  const std::string wrong_name = "wrong" + std::to_string(caller);
  tercel_buffer output = {wrong_name.c_str(), y.data(), bytes, TERCEL_FLOAT32};
  EXPECT_EQ(tercel_session_run_into(session, &input, 1, &output, 1), TERCEL_INVALID_ARGUMENT);

  output.name = "y";
  EXPECT_EQ(tercel_session_run_into(session, &input, 1, &output, 1), TERCEL_OK);
  EXPECT_EQ(y, expected);

  tercel_results* results = nullptr;
  ASSERT_EQ(tercel_session_run(session, &input, 1, nullptr, 0, &results), TERCEL_OK);
  const auto* first = static_cast<const float*>(results->tensors[0].data);
  EXPECT_EQ(std::vector(first, first + length), expected);
  tercel_results_free(results);
  EXPECT_THAT(tercel_last_error(), testing::HasSubstr(wrong_name));
}

TEST(EightCallers, KeepTheirResultsAndErrorsApartInC) {
  const std::vector<std::byte> bytes = text_model("g (float[N] x) => (y) { y = Neg(x) }").to_bytes();
  tercel_options options = TERCEL_OPTIONS_INIT;
  options.threads = kPoolThreads;
  tercel_session* session = nullptr;
  ASSERT_EQ(tercel_session_open_memory(bytes.data(), bytes.size(), &options, &session), TERCEL_OK);
  call_at_once([&](int caller) {
    for (std::int64_t length = 1; length <= 20; ++length) negate_through_c(session, caller, length + caller);
  });
  tercel_session_close(session);
}

}  // namespace
}  // namespace tercel
