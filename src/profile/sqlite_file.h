#pragma once

#include <filesystem>
#include <string>

namespace tercel {

/// A way for SQLite to read all that a database has committed, without writing to it or beside it.
/// Once SQLite has read from `uri`, it holds the files open, and this may go.
class UntouchedSqlFile {
 public:
  explicit UntouchedSqlFile(const std::filesystem::path& path);
  UntouchedSqlFile(const UntouchedSqlFile&) = delete;
  UntouchedSqlFile& operator=(const UntouchedSqlFile&) = delete;
  ~UntouchedSqlFile() { remove_copy(); }

  const std::string& uri() const { return uri_; }

 private:
  void copy_with_log(const std::filesystem::path& file);
  void remove_copy() const;

  std::filesystem::path copy_folder_;
  std::string uri_;
};

}  // namespace tercel
