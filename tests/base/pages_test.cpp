#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "base/file_pages.h"
#include "base/lasting_buffer.h"
#include "support/errors.h"

namespace tercel {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;

int64_t resident_megabytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / static_cast<int64_t>(kMegabyte);
}

LastingBuffer buffer_filled_with(size_t value, size_t bytes) {
  LastingBuffer buffer(bytes);
  std::fill_n(buffer.data(), bytes, static_cast<std::byte>(value));
  return buffer;
}

TEST(LastingBuffer, NoneDisturbsAnotherAsTheyComeAndGo) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<LastingBuffer> buffers(16);
  for (int turn = 0; turn < 200; ++turn) {
    const size_t i = random() % buffers.size();
    ASSERT_EQ(
        std::count(buffers[i].data(), buffers[i].data() + buffers[i].size(), static_cast<std::byte>(i + 1)),
        buffers[i].size());
    const size_t bytes = random() % (5 * kMegabyte >> random() % 12);
    buffers[i] = buffer_filled_with(i + 1, bytes);
    ASSERT_EQ(buffers[i].size(), bytes);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(buffers[i].data()) % kAlignment, 0);
  }
}

TEST(LastingBuffer, GivesItsMemoryBackThoughALaterOneStays) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan holds on to freed memory";
#endif
  const int64_t before = resident_megabytes();
  std::vector<LastingBuffer> buffers(100);
  for (LastingBuffer& buffer : buffers) buffer = buffer_filled_with(1, 300'000);
  const LastingBuffer later = buffer_filled_with(2, 300'000);
  EXPECT_GT(resident_megabytes(), before + 20);
  buffers.clear();
  EXPECT_LT(resident_megabytes(), before + 8);
}

TEST(LastingBuffer, RefusesImpossibleSizes) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan aborts instead";
#endif
  EXPECT_TRUE(fails_with([] { const LastingBuffer buffer(size_t{1} << 60); }, {"not enough memory"}));
}

TEST(FilePages, AreDroppedAndCanBeReadAgain) {
  const std::vector<std::byte> content(16 * kMegabyte, std::byte{7});
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  ASSERT_EQ(write(fileno(file.get()), content.data(), content.size()), content.size());
  const auto mapping = FileMapping::of(fileno(file.get()), content.size());
  ASSERT_TRUE(mapping);
  const std::span mapped = mapping->bytes();

  ASSERT_TRUE(std::equal(mapped.begin(), mapped.end(), content.begin()));
  const int64_t before = resident_megabytes();
  drop_file_pages(mapped.subspan(3));
  EXPECT_LT(resident_megabytes(), before - 12);
  EXPECT_TRUE(std::equal(mapped.begin(), mapped.end(), content.begin()));

  drop_file_pages(content);  // This is no file's, and would come back as zeros.
  EXPECT_EQ(std::count(content.begin(), content.end(), std::byte{7}), content.size());
}

}  // namespace
}  // namespace tercel
