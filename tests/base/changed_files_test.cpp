#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/error.h"
#include "base/mapped_file.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tercel {
namespace {

class ChangedFile : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 1 << 20;

  /// Counts the file's letters after `change`.
  std::int64_t read_despite(FunctionRef<void()> change) const {
    return read_in_place({}, [&](FileReading& reading) {
      const std::string_view text = as_text(reading.open(path_).bytes);
      change();
      return std::count(text.begin(), text.end(), 'a');
    });
  }
  void expect_refusal(FunctionRef<void()> change) const {
    EXPECT_TRUE(fails_with([&] { read_despite(change); }, {"large.bin", "changed while in use"}));
  }
  void cut_short() const { resize_file(path_, 100); }
  void overwrite() const { std::fstream(path_) << std::string(kSize, 'b'); }

  /// Reads past the end of a file that the application has mapped.
  static void fault_elsewhere() {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> empty(std::tmpfile(), std::fclose);
    std::_Exit(
        *static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, fileno(empty.get()), 0)));
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.write("large.bin", std::string(kSize, 'a'));
};

TEST_F(ChangedFile, CutShort) {
  expect_refusal([&] { cut_short(); });
}

TEST_F(ChangedFile, OverwrittenAtTheSameSizeAndTime) {
  expect_refusal([&] {
    const auto time = last_write_time(path_);
    overwrite();
    last_write_time(path_, time);
  });
}

TEST_F(ChangedFile, OverwrittenAndThenDeleted) {
  expect_refusal([&] {
    overwrite();
    remove(path_);
  });
}

TEST_F(ChangedFile, TheChangeIsReportedAndNotWhatFollowsFromIt) {
  expect_refusal([&] {
    overwrite();
    fail(ErrorCode::InvalidModel, "nonsense");
  });
}

TEST_F(ChangedFile, RenamingAndLinkingAreHarmless) {
  EXPECT_EQ(read_despite([&] { create_hard_link(path_, folder_ / "link"); }), kSize);
  EXPECT_EQ(read_despite([&] { rename(folder_.write("new", "b"), path_); }), kSize);
  rename(folder_ / "link", path_);
  EXPECT_EQ(read_despite([&] { rename(path_, folder_ / "moved"); }), kSize);
}

TEST_F(ChangedFile, OneOfMoreFilesThanStayOpen) {
  const auto read_many = [&](FileReading& reading) {
    for (int i = 0; i < 100; ++i) reading.open(folder_ / "other");
    reading.open(path_);
    overwrite();
  };
  copy_file(path_, folder_ / "other");
  EXPECT_TRUE(fails_with([&] { read_in_place({}, read_many); }, {"large.bin", "changed while in use"}));
}

TEST_F(ChangedFile, InAThreadThatBlocksAllSignals) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  expect_refusal([&] { cut_short(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

TEST_F(ChangedFile, TheApplicationsHandlerIsPutBack) {
  const auto own = +[](int) { std::_Exit(1); };
  const auto before = std::signal(SIGBUS, own);
  expect_refusal([&] { cut_short(); });
  EXPECT_EQ(std::signal(SIGBUS, before), own);
}

using ChangedFileDeathTest = ChangedFile;

TEST_F(ChangedFileDeathTest, AnotherFaultStillEndsTheProcess) {
  const auto die = [&] {
    std::signal(SIGBUS, SIG_DFL);
    read_despite([] { fault_elsewhere(); });
  };
  EXPECT_EXIT(die(), testing::KilledBySignal(SIGBUS), "");
}

/// The later handler does as Python's faulthandler: it reports, steps aside and raises the signal again.
TEST_F(ChangedFileDeathTest, AnotherFaultReachesTheHandlersFromBeforeAndAfter) {
  const auto die = [&] {
    static struct sigaction replaced;
    std::signal(SIGBUS, [](int) { std::_Exit(7); });
    read_despite([&] {
      struct sigaction later = {};
      later.sa_handler = [](int) {
        std::fputs("reported", stderr);
        sigaction(SIGBUS, &replaced, nullptr);
        std::raise(SIGBUS);
      };
      sigaction(SIGBUS, &later, &replaced);
    });
    if (!fails_with([&] { read_despite([&] { cut_short(); }); }, {"changed while in use"})) return;
    std::fputs("survived, ", stderr);
    resize_file(path_, kSize);
    read_despite([] { fault_elsewhere(); });
  };
  EXPECT_EXIT(die(), testing::ExitedWithCode(7), "survived, reported");
}

}  // namespace
}  // namespace tercel
