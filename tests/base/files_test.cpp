#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tercel {
namespace {

/// Makes writes beyond `bytes` fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit old_{};
};

TEST(WholeFile, ReadsWholeAndEmptyFiles) {
  const TemporaryFolder folder;
  EXPECT_EQ(as_text(read_whole_file(folder.write("a", "content")).bytes), "content");
  EXPECT_TRUE(read_whole_file(folder.write("b", "")).bytes.empty());
}

TEST(WholeFile, SaysWhyItCannotRead) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with([&] { read_whole_file(folder / "gone"); }, {"gone", "No such file"}));
  EXPECT_TRUE(fails_with([&] { read_whole_file(folder.path()); }, {"is a folder"}));
}

TEST(AtomicFile, APipeIsWrittenAndReadAsAStream) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::string content(200'000, 'p');
  const std::jthread writer([&] { write_file(folder / "pipe", content); });
  EXPECT_EQ(as_text(read_whole_file(folder / "pipe").bytes), content);
  EXPECT_TRUE(std::filesystem::is_fifo(folder / "pipe"));
}

TEST(AtomicFile, NothingChangesBeforeTheCommit) {
  const TemporaryFolder folder;
  folder.write("a", "old");
  AtomicFile file(folder / "a");
  file.write(bytes_of("newer"));
  file.finish();
  EXPECT_EQ(folder.read("a"), "old");
  file.commit();
  EXPECT_EQ(folder.read("a"), "newer");
}

TEST(AtomicFile, AFullDiskLeavesOnlyTheOldFile) {
  const TemporaryFolder folder;
  const auto path = folder.write("a", "old");
  for (const std::size_t size : {200, 200'000}) {  // Within the stream's buffer, and beyond it.
    const auto write_too_much = [&] {
      const FileSizeLimit limit(100);
      write_file(path, std::string(size, 'x'));
    };
    EXPECT_TRUE(fails_with(write_too_much, {"cannot write", path.string()}));
    EXPECT_EQ(folder.read("a"), "old");
    EXPECT_EQ(folder.names(), std::vector<std::string>{"a"});
  }
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  const auto owner_only = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(folder.write("real", "old"), owner_only);
  std::filesystem::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(std::filesystem::is_symlink(folder / "link"));
  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_EQ(std::filesystem::status(folder / "real").permissions(), owner_only);
}

TEST(AtomicFile, SaysWhyItCannotWrite) {
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_with([&] { write_file(folder / "gone/a", ""); }, {"gone/a", "No such file"}));
  EXPECT_TRUE(fails_with([&] { write_file(folder.path(), ""); }, {"Is a directory"}));
}

}  // namespace
}  // namespace tercel
