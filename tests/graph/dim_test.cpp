#include "graph/dim.h"

#include <gtest/gtest.h>

#include "support/errors.h"

namespace tercel {
namespace {

struct Dimensions : testing::Test {
  const Cause batch{Cause::Kind::InputDimension, "x", 0, "N"};
  const Cause width{Cause::Kind::InputDimension, "x", 1, "M"};
  const Dim n = Dim::symbol("N", {batch});
  const Dim m = Dim::symbol("M", {width});
};

TEST_F(Dimensions, NumbersUseCheckedArithmetic) {
  EXPECT_EQ((Dim(7) * 3 - 1).value(), 20);
  EXPECT_EQ(floor_div(Dim(-7), Dim(2)).value(), -4);
  EXPECT_EQ(ceil_div(Dim(7), Dim(2)).value(), 4);
  EXPECT_TRUE(fails_with([] { Dim(int64_t{1} << 62) * 2; }, {}));
  EXPECT_TRUE(fails_with([&] { floor_div(n, Dim(0)); }, {"cannot be divided by 0"}));
}

TEST_F(Dimensions, EachPolynomialHasOneForm) {
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_TRUE((n + 3 - n).is(3));
  EXPECT_EQ((n * 4 * m + n - 1).to_string(), "4*M*N + N - 1");
}

TEST_F(Dimensions, ANameProvesNeitherEqualityNorConflict) {
  EXPECT_NE(n, Dim::symbol("N", {batch}));
  EXPECT_FALSE(conflict(n, m));
  EXPECT_FALSE(conflict(n, 3));
  EXPECT_TRUE(conflict(2, 3));
}

TEST_F(Dimensions, DivideByTheLargestNumber) {
  const Dim largest(INT64_MAX);
  EXPECT_EQ(floor_div(n + 128, largest), opaque_dim("floordiv", n + 128, largest));
}

TEST_F(Dimensions, DoNotDivideTheSmallestNumberByMinusOne) {
  Dim smallest = n * -(int64_t{1} << 60);
  for (int i = 0; i < 3; ++i) smallest = smallest + smallest;
  EXPECT_FALSE(exact_div(smallest, n * -1));
}

TEST_F(Dimensions, DivideOnlyWhatIsWhole) {
  EXPECT_EQ(exact_div(n * m * 6, n * 2), m * 3);
  EXPECT_EQ(exact_div(n * 4 + 2, 2), n * 2 + 1);
  EXPECT_FALSE(exact_div(n * 4 + 1, 2));
  EXPECT_FALSE(exact_div(n * 2, m));
  EXPECT_FALSE(exact_div(n + 1, n));
  EXPECT_EQ(floor_div(n * 4 - 1, Dim(2)), n * 2 - 1);
  EXPECT_EQ(floor_div(n - 1, Dim(2)) + 1, ceil_div(n, Dim(2)));
  EXPECT_NE(floor_div(n, Dim(2)), ceil_div(n, Dim(2)));
  EXPECT_NE(floor_div(n, Dim(2)) * 2, n);
}

TEST_F(Dimensions, BroadcastToAThirdSize) {
  EXPECT_EQ(broadcast_dim(n, 1), n);
  EXPECT_EQ(broadcast_dim(n, 5), Dim(5));
  EXPECT_FALSE(broadcast_dim(Dim(2), Dim(3)));
  const Dim both = broadcast_dim(n, m).value_or(n);
  EXPECT_NE(both, n);
  EXPECT_NE(both, m);
  EXPECT_EQ(broadcast_dim(m, n), both);
  EXPECT_EQ(broadcast_dim(both, n), both);
  // 0 and 1 broadcast to 0.
  EXPECT_NE(both, max_dim(n, m));
}

TEST_F(Dimensions, KnowTheirSignsAndCauses) {
  EXPECT_TRUE((n * m + 1).never_negative());
  EXPECT_FALSE((n - 1).never_negative());
  EXPECT_FALSE((n - m).never_negative());
  EXPECT_FALSE(Dim::any_integer({}).never_negative());
  EXPECT_EQ(min_dim(n, m * n).causes(), (Causes{batch, width}));
  EXPECT_EQ((n + m - n).causes(), Causes{width});
}

TEST_F(Dimensions, StaySmallUnderRepeatedArithmetic) {
  Dim grown = n + m;
  for (int i = 0; i < 200; ++i) grown = grown * grown + n;
  EXPECT_LT(grown.to_string().size(), 1000);
  EXPECT_EQ(grown.causes().size(), 2);
}

}  // namespace
}  // namespace tercel
