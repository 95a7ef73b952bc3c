#include <deque>
#include <fstream>
#include <sstream>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "codegen/stamp.h"
#include "codegen/writers.h"

namespace tercel {
namespace {

std::string text_in_place_of(const std::filesystem::path& path) {
  const std::ifstream stream(path, std::ios::binary);
  if (!stream) fail(ErrorCode::Io, "cannot read {} to see whether it may be replaced", path.string());
  std::ostringstream text;
  text << stream.rdbuf();
  return std::move(text).str();
}

void require_nothing_to_lose(const std::filesystem::path& folder, std::span<const CFile> files) {
  std::vector<std::string> faults;
  for (const CFile& file : files) {
    const std::filesystem::path path = folder / file.path;
    // Whatever keeps a file from being seen keeps it from being written too, and is reported then.
    std::error_code ignored;
    if (!std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) continue;
    const Authorship author = std::filesystem::is_regular_file(path, ignored)
                                  ? authorship_of(text_in_place_of(path), file)
                                  : Authorship::Unknown;
    if (author == Authorship::Generated) continue;
    faults.push_back(fmt::format("{} {}", path.string(),
                                 author == Authorship::Edited
                                     ? "has been edited since tercel compile wrote it"
                                     : "exists, and is not marked as written by tercel compile"));
  }
  if (faults.empty()) return;
  fail(ErrorCode::Io,
       "{}\nNothing was written. Move {}, choose another folder or --name, or replace {} with --force.",
       join(faults, "\n"), faults.size() == 1 ? "that file" : "those files",
       faults.size() == 1 ? "it" : "them");
}

}  // namespace

void write_c_files(const std::filesystem::path& folder, std::span<const CFile> files, bool force) {
  if (!force) require_nothing_to_lose(folder, files);
  std::deque<AtomicFile> written;
  for (const CFile& file : files) {
    const std::filesystem::path path = folder / file.path;
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error)
      fail(ErrorCode::Io, "cannot make the folder {}: {}", path.parent_path().string(), error.message());
    written.emplace_back(path).write(bytes_of(stamp_for(file)));
    written.back().write(bytes_of(file.text));
    written.back().finish();
  }
  for (AtomicFile& file : written) file.commit();
}

}  // namespace tercel
