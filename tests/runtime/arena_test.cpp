#include "runtime/arena.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "graph/model_access.h"
#include "runtime/plan.h"
#include "support/errors.h"
#include "support/text_models.h"

namespace tercel {
namespace {

TEST(Arena, TakesTheSmallestGapThatFits) {
  ArenaLayout arena(8);
  const int64_t large = arena.place(64);
  arena.place(1);
  const int64_t small = arena.place(16);
  arena.place(1);
  arena.release(large, 64);
  arena.release(small, 16);
  EXPECT_EQ(arena.place(9), small);
  EXPECT_EQ(arena.place(32), large);
  EXPECT_EQ(arena.place(32), large + 32);
  EXPECT_EQ(arena.size(), 96);
}

TEST(Arena, NeverOverlapsLiveBuffersAndMergesAllGaps) {
  std::mt19937 generator(1);
  ArenaLayout arena(16);
  std::vector<std::pair<int64_t, int64_t>> live;
  for (int round = 0; round < 2000 || !live.empty(); ++round) {
    if (round < 2000 && (live.empty() || generator() % 2 == 0)) {
      const auto bytes = static_cast<int64_t>(generator() % 500);
      const int64_t offset = arena.place(bytes);
      ASSERT_EQ(offset % 16, 0);
      ASSERT_LE(offset + bytes, arena.size());
      for (const auto& [start, size] : live) ASSERT_TRUE(offset + bytes <= start || start + size <= offset);
      live.emplace_back(offset, bytes);
    } else {
      std::swap(live[generator() % live.size()], live.back());
      arena.release(live.back().first, live.back().second);
      live.pop_back();
    }
  }
  EXPECT_EQ(arena.place(arena.size()), 0);
}

TEST(Arena, RefusesASizeThatOverflows) {
  ArenaLayout arena(64);
  arena.place(int64_t{1} << 62);
  EXPECT_TRUE(fails_with([&] { arena.place(int64_t{1} << 62); }, {}));
}

/// In tensors of the input's size.
int64_t planned_buffers(std::string_view nodes) {
  const Model model = text_model(fmt::format("g (float[16, 16] x) => (y) {{ {} }}", nodes));
  const Program program = compile(analyze(ModelAccess::definition(model)), /*threads=*/1, /*optimize=*/false);
  return make_plan(program, {{DataType::Float32, {16, 16}}}).arena_bytes / 1024;
}

TEST(Arena, HoldsOnlyWhatIsLiveInAPlan) {
  EXPECT_EQ(planned_buffers("a = Flatten(x) b = Sin(a) y = Flatten(b)"), 0);
  EXPECT_LE(planned_buffers("a = Sin(x) b = Sin(a) c = Sin(b) d = Sin(c) e = Sin(d) y = Sin(e)"), 2);
  // A view keeps its source alive.
  EXPECT_EQ(planned_buffers("a = Sin(x) v = Flatten(a) b = Softmax(x) c = Transpose(b) y = Add(v, c)"), 3);
}

}  // namespace
}  // namespace tercel
