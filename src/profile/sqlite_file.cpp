#include "profile/sqlite_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "base/error.h"
#include "base/mapped_file.h"

namespace tercel {
namespace {

std::string sql_file_uri(const std::filesystem::path& absolute) {
  std::string uri = "file://";
  for (const char c : absolute.string()) {
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  }
  return uri;
}

std::filesystem::path sql_side_file(std::filesystem::path file, std::string_view suffix) {
  return file += suffix;
}

bool sql_side_file_has_bytes(const std::filesystem::path& file) {
  std::error_code missing;
  return std::filesystem::is_regular_file(file, missing) && std::filesystem::file_size(file) > 0;
}

/// A journal that is done with is deleted, emptied, or begins with zeros.
bool is_hot_journal(const std::filesystem::path& journal) {
  return sql_side_file_has_bytes(journal) && !as_text(read_whole_file(journal).bytes).starts_with('\0');
}

}  // namespace

UntouchedSqlFile::UntouchedSqlFile(const std::filesystem::path& path) {
  try {
    // SQLite keeps its side files beside the target of a link.
    const std::filesystem::path file = std::filesystem::canonical(path);
    if (!std::filesystem::is_regular_file(file)) {
      fail(ErrorCode::Io, "cannot read {}: a database must be a regular file", path.string());
    }
    // Not even a copy is rolled back, since a journal can name other files for SQLite to delete.
    if (const auto journal = sql_side_file(file, "-journal"); is_hot_journal(journal)) {
      fail(ErrorCode::Io,
           "cannot read {}: {} shows a write that has not finished; wait for the program that is writing, or "
           "if it has died, query the database once with sqlite3, which undoes the write",
           path.string(), journal.filename().string());
    }
    // An immutable database needs no locks and no shared memory, but its log would be ignored.
    if (sql_side_file_has_bytes(sql_side_file(file, "-wal"))) {
      copy_with_log(file);
    } else {
      uri_ = sql_file_uri(file) + "?immutable=1";
    }
  } catch (const std::filesystem::filesystem_error& error) {
    fail(ErrorCode::Io, "cannot read {}: {}", path.string(), error.code().message());
  }
}

void UntouchedSqlFile::copy_with_log(const std::filesystem::path& file) {
  const std::filesystem::path log = sql_side_file(file, "-wal");
  const auto version = [&] {
    return std::tuple(last_write_time(file), file_size(file), last_write_time(log), file_size(log));
  };
  std::string problem;
  try {
    std::string folder = absolute(std::filesystem::temp_directory_path() / "tercel-XXXXXX").string();
    if (mkdtemp(folder.data()) == nullptr) throw std::system_error(errno, std::generic_category());
    copy_folder_ = folder;
    const auto before = version();
    copy_file(file, copy_folder_ / "copy");
    copy_file(log, copy_folder_ / "copy-wal");
    uri_ = sql_file_uri(copy_folder_ / "copy");
    if (version() == before) return;
    problem = "they are being written; wait for the program that is writing";
  } catch (const std::system_error& error) {
    problem =
        error.code().message() + "; check that both can be read, and that TMPDIR names a folder with room";
  }
  remove_copy();
  fail(ErrorCode::Io, "cannot read {}: some of its rows are in {}, and the two could not be copied: {}",
       file.string(), log.filename().string(), problem);
}

void UntouchedSqlFile::remove_copy() const {
  std::error_code ignored;
  if (!copy_folder_.empty()) std::filesystem::remove_all(copy_folder_, ignored);
}

}  // namespace tercel
