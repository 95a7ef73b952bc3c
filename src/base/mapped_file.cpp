#include "base/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/file_pages.h"
#include "base/file_watch.h"

namespace tercel {
namespace {

/// A pipe may never end, and has to fit in memory.
constexpr std::size_t kLongestStream = std::size_t{1} << 31;

[[noreturn]] void fail_reading(const std::filesystem::path& path, std::string_view cause) {
  fail(ErrorCode::Io, "cannot read {}: {}", path.string(), cause);
}

SharedBytes read_stream(std::FILE* stream, const std::filesystem::path& path) {
  auto content = std::make_shared<std::string>();
  std::array<char, 16384> chunk;
  while (std::feof(stream) == 0) {
    errno = 0;
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stream);
    if (std::ferror(stream) != 0) {
      if (errno != EINTR) fail_reading(path, std::generic_category().message(errno));
      std::clearerr(stream);
    }
    if (content->size() + count > kLongestStream) {
      fail_reading(path, "a stream may hold at most 2 GB; save it to a file first");
    }
    content->append(chunk.data(), count);
  }
  return {bytes_of(*content), content};
}

}  // namespace

SharedBytes map_file(const std::filesystem::path& path) {
  FileWatch::tell(path);
  const auto close_stream = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close_stream)> file(std::fopen(path.c_str(), "rbe"),
                                                                close_stream);
  struct stat status = {};
  if (!file || fstat(fileno(file.get()), &status) != 0) {
    fail_reading(path, std::generic_category().message(errno));
  }
  if (S_ISDIR(status.st_mode)) fail_reading(path, "it is a folder; name a file inside it");
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) fail_reading(path, "it is a device, not a file");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_stream(file.get(), path);

  const auto size = static_cast<std::size_t>(status.st_size);
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (memory == MAP_FAILED) {
    if (errno == ENODEV) return read_stream(file.get(), path);  // Some file systems cannot map.
    fail_reading(path, std::generic_category().message(errno));
  }
  return {{static_cast<const std::byte*>(memory), size}, own_file_mapping(memory, size)};
}

}  // namespace tercel
