#include <gtest/gtest.h>

#include "graph/model_access.h"
#include "runtime/plan.h"
#include "support/text_models.h"

namespace tercel {
namespace {

/// Expands 8 channels to 96, filters each, and projects back to 8.
class InvertedResidual : public testing::Test {
 protected:
  Plan plan_for(int64_t size) const { return make_plan(program_, {{DataType::Float32, {1, 8, size, size}}}); }

 private:
  Program program_ = compile(
      analyze(ModelAccess::definition(
          text_model("g (float[1, 8, H, W] x) => (y) {" + filled_weights("expand", "96, 8, 1, 1") +
                     filled_weights("filters", "96, 1, 3, 3") + filled_weights("project", "8, 96, 1, 1") +
                     "e = Conv(x, expand) d = Conv<group = 96, pads = [1, 1, 1, 1]>(e, filters) y = Conv(d, "
                     "project) }"))),
      /*threads=*/1, /*optimize=*/true);
};

TEST_F(InvertedResidual, KeepsItsStepsWhileTheTensorsFitTheCache) {
  EXPECT_EQ(plan_for(12).steps.size(), 5);  // With a Transpose at each end.
}

TEST_F(InvertedResidual, NeverHoldsALargeExpandedTensor) {
  const Plan plan = plan_for(80);
  EXPECT_EQ(plan.steps.size(), 3);
  EXPECT_LT(plan.arena_bytes, 80 * 80 * 96);
}

}  // namespace
}  // namespace tercel
