#include "threads/callers.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <latch>
#include <thread>

#include "base/text.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

void append_result(const Value& value, std::string& text) {
  if (value.kind() == Value::Kind::Sequence) {
    for (const Value& item : value.items()) append_result(item, text);
    return;
  }
  const Tensor& tensor = value.tensor();
  text += list_text(tensor.shape());
  if (tensor.type() == DataType::String) {
    for (const std::string& each : tensor.values<std::string>()) text += each + '\n';
  } else {
    text.append(static_cast<const char*>(tensor.data()), tensor.byte_size());
  }
}

}  // namespace

void call_at_once(FunctionRef<void(int caller)> work) {
  std::latch ready(kCallersAtOnce);
  std::vector<std::jthread> callers(kCallersAtOnce);
  for (int caller = 0; caller < kCallersAtOnce; ++caller) {
    callers[caller] = std::jthread([&, caller] {
      ready.arrive_and_wait();
      EXPECT_NO_THROW(work(caller));
    });
  }
}

Tensor wavy_tensor(const Shape& shape, int phase) {
  Tensor tensor = Tensor::zeros(shape);
  for (float& value : tensor.mutable_values<float>()) value = std::sin(static_cast<float>(++phase));
  return tensor;
}

std::string wavy_weights(std::string_view name, const Shape& shape) {
  return fmt::format(R"(
    {0}_step = Constant<value_float = 1.0>() {0}_end = Constant<value_float = {1}.5>()
    {0}_scale = Constant<value_float = 0.1>() {0}_shape = Constant<value_ints = {2}>()
    {0}_places = Range({0}_step, {0}_end, {0}_step) {0}_wave = Sin({0}_places)
    {0}_flat = Mul({0}_wave, {0}_scale) {0} = Reshape({0}_flat, {0}_shape)
  )",
                     name, element_count(shape), list_text(shape));
}

std::vector<NamedFeeds> wavy_feeds(const std::vector<Shape>& shapes) {
  std::vector<NamedFeeds> feeds(shapes.size());
  for (int i = 0; i < std::ssize(shapes); ++i) feeds[i]["x"] = wavy_tensor(shapes[i], i);
  return feeds;
}

RunOutcome outcome_of_run(const Session& session, const NamedFeeds& feeds) {
  std::vector<Value> results;
  try {
    results = session.run_named(feeds);
  } catch (const Error& error) {
    return {.error = error.what()};
  }
  RunOutcome outcome;
  for (const Value& result : results) append_result(result, outcome.results);
  return outcome;
}

LoneRuns::LoneRuns(const Model& model, std::vector<NamedFeeds> feeds, bool optimize, int failures)
    : feeds_(std::move(feeds)) {
  const Session session(model, {.threads = 1, .optimize = optimize});
  std::vector<std::string> errors;
  for (const NamedFeeds& each : feeds_) {
    outcomes_.push_back(outcome_of_run(session, each));
    if (!outcomes_.back().error.empty()) errors.push_back(outcomes_.back().error);
  }
  EXPECT_EQ(std::ssize(errors), failures) << join(errors);
}

void LoneRuns::repeat(const Session& session, int caller) const {
  for (size_t turn = 0; turn < feeds_.size(); ++turn) {
    // Callers start in pairs, which ask for the same new plan and then part ways.
    const size_t start = caller / 2 * feeds_.size() / (kCallersAtOnce / 2);
    const size_t i = (caller % 2 == 0 ? start + turn : start + feeds_.size() - turn) % feeds_.size();
    const RunOutcome outcome = outcome_of_run(session, feeds_[i]);
    EXPECT_TRUE(outcome == outcomes_[i]) << "run " << i << " differs. " << outcome.error;
  }
}

void LoneRuns::repeat_at_once(const Session& session) const {
  call_at_once([&](int caller) { repeat(session, caller); });
}

}  // namespace tercel
