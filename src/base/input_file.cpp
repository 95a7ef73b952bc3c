#include "base/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "base/aligned_buffer.h"
#include "base/error.h"
#include "base/file_pages.h"

namespace tercel {
namespace {

/// A pipe may never end, and has to fit in memory.
constexpr std::size_t kLongestStream = std::size_t{1} << 31;
/// A model may have a file for each tensor. Those beyond this many are checked by their paths.
constexpr int kMostOpenFiles = 64;

[[noreturn]] void fail_reading(const std::string& name, std::string_view cause) {
  fail(ErrorCode::Io, "cannot read {}: {}", name, cause);
}

[[noreturn]] void fail_reading_with_errno(const std::string& name) {
  fail_reading(name, std::generic_category().message(errno));
}

InputFile::Stamp stamp_from(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    // Unsigned, because a file may claim any year.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  };
#ifdef __APPLE__
  const std::array times{status.st_mtimespec, status.st_ctimespec};
#else
  const std::array times{status.st_mtim, status.st_ctim};
#endif
  return {.device = static_cast<std::uint64_t>(status.st_dev),
          .inode = status.st_ino,
          .links = status.st_nlink,
          .size = status.st_size,
          .modified = nanoseconds(times[0]),
          .status_changed = nanoseconds(times[1])};
}

/// Nothing if the path no longer leads to the file that `stamp` is of.
std::optional<InputFile::Stamp> stamp_if_still_at(const std::filesystem::path& path,
                                                  const InputFile::Stamp& stamp) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const InputFile::Stamp now = stamp_from(status);
  return now.device == stamp.device && now.inode == stamp.inode ? std::optional(now) : std::nullopt;
}

/// Files get their times from a clock that may tick only this often, so a second write within the tick leaves
/// them as they are. Returns how long that may go on.
std::chrono::nanoseconds rest_of_clock_tick(const InputFile::Stamp& stamp) {
  constexpr std::chrono::nanoseconds kTick = std::chrono::milliseconds(10);
  const std::chrono::nanoseconds age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(stamp.status_changed);
  return age.count() >= 0 && age < kTick ? kTick - age : std::chrono::nanoseconds(0);
}

std::atomic<int>& open_input_files() {
  static std::atomic<int> count = 0;
  return count;
}

}  // namespace

class InputFile::Handle {
 public:
  explicit Handle(const std::string& name)
      : name_(name), descriptor_(::open(name.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_reading_with_errno(name);
    ++open_input_files();
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    close(descriptor_);
    --open_input_files();
  }

  int descriptor() const { return descriptor_; }

  /// Fills `memory` unless the file ends first, and returns the count.
  std::size_t read(std::span<std::byte> memory) const {
    std::size_t done = 0;
    while (done < memory.size()) {
      const ssize_t count = ::read(descriptor_, memory.data() + done, memory.size() - done);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) fail_reading_with_errno(name_);
      done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    return done;
  }

  SharedBytes read_stream() const {
    auto content = std::make_shared<std::string>();
    std::array<std::byte, 16384> chunk;
    while (const std::size_t count = read(chunk)) {
      if (content->size() + count > kLongestStream)
        fail_reading(name_, "a stream may hold at most 2 GB; save it to a file first");
      *content += as_text(std::span(chunk).first(count));
    }
    return {bytes_of(*content), content};
  }

  /// A write sets the file's times as it begins, so they would not show the rest of one that is under way.
  /// Linux holds a lock meanwhile, which looking for data needs on ext4, Btrfs and tmpfs, and reading on XFS.
  void rewind_once_writes_end() const {
#ifdef SEEK_DATA
    lseek(descriptor_, 0, SEEK_DATA);
#endif
    std::byte first{};
    [[maybe_unused]] const ssize_t count = pread(descriptor_, &first, 1, 0);
    lseek(descriptor_, 0, SEEK_SET);
  }

 private:
  std::string name_;
  int descriptor_;
};

InputFile::InputFile(const std::filesystem::path& path, std::size_t most_copied) : name_(path.string()) {
  auto file = std::make_shared<const Handle>(name_);
  struct stat status = {};
  if (fstat(file->descriptor(), &status) != 0) fail_reading_with_errno(name_);
  if (S_ISDIR(status.st_mode)) fail_reading(name_, "it is a folder; name a file inside it");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) fail_reading(name_, "it is a device, not a file");
  std::error_code ignored;
  path_ = std::filesystem::absolute(path, ignored);
  if (S_ISREG(status.st_mode)) stamp_ = stamp_from(status);

  const auto size = static_cast<std::size_t>(status.st_size);
  if (!stamp_ || size == 0) {
    content_ = file->read_stream();
    if (stamp_ && !is_unchanged(file->descriptor())) fail_changed();
    return;
  }
  if (size > most_copied) mapping_ = FileMapping::of(file->descriptor(), size);
  // Some file systems cannot map.
  if (!mapping_) {
    copy_regular_file(*file);
    return;
  }
  std::this_thread::sleep_for(rest_of_clock_tick(*stamp_));
  file->rewind_once_writes_end();
  content_ = {mapping_->bytes(), mapping_};
  if (open_input_files() <= kMostOpenFiles) handle_ = std::move(file);
}

void InputFile::copy_regular_file(const Handle& file) {
  const Stamp& stamp = stamp_.value();
  const auto copy = [&]() -> SharedBytes {
    const auto buffer = std::make_shared<AlignedBuffer>(stamp.size);
    file.rewind_once_writes_end();
    return {{buffer->data(), file.read({buffer->data(), buffer->size()})}, buffer};
  };
  // A second reading is quicker than waiting for the clock.
  const bool is_recent = rest_of_clock_tick(stamp).count() > 0;
  content_ = copy();
  if (is_recent && as_text(copy().bytes) != as_text(content_.bytes)) fail_changed();
  if (!is_unchanged(file.descriptor())) fail_changed();
}

std::optional<int> InputFile::descriptor() const {
  return handle_ ? std::optional(handle_->descriptor()) : std::nullopt;
}

bool InputFile::is_unchanged(std::optional<int> descriptor) const {
  const Stamp& before = stamp_.value();
  struct stat status = {};
  if (descriptor && fstat(*descriptor, &status) != 0) return false;
  const Stamp now = descriptor ? stamp_from(status) : stamp_if_still_at(path_, before).value_or(before);
  if (now.size != before.size || now.modified != before.modified) return false;
  // Only this time shows a copy that kept the other. But it also moves as the file gains or loses a name.
  return now.status_changed == before.status_changed || now.links != before.links ||
         stamp_if_still_at(path_, before).value_or(Stamp()).links != before.links;
}

void InputFile::require_unchanged() const {
  if (!mapping_) return;
  if (!is_unchanged(descriptor())) fail_changed();
  if (mapping_->has_lost_pages())
    fail_reading(name_, "part of it was cut off, or the disk failed; try again");
}

void InputFile::require_current() const {
  if (stamp_ && stamp_if_still_at(path_, *stamp_) != stamp_) fail_changed();
}

void InputFile::fail_changed() const {
  fail_reading(name_,
               "it was changed while in use; try again once it is written, and replace such a file by "
               "renaming a new one over it");
}

}  // namespace tercel
