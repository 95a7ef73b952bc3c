#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace tercel {

/// One statement. It must not outlive its database. Errors name the file.
class SqlStatement {
 public:
  /// Moves to the next row, or executes a statement that returns none. False when there is no more.
  bool next();

  /// Each is absent for NULL. Columns count from 0. The text lasts until `next`.
  std::optional<std::string_view> text(int column) const;
  /// Also absent for text that is not a number, such as "N/A". `integer` rounds a real number.
  std::optional<std::int64_t> integer(int column) const;
  std::optional<double> real(int column) const;

  /// Gives the next parameter its value.
  SqlStatement& bind(std::optional<std::int64_t> value);
  SqlStatement& bind_real(std::optional<double> value);
  SqlStatement& bind_text(std::string_view value);
  /// Executes the statement, and makes it ready for new values.
  void execute();

 private:
  friend class SqlDatabase;

  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };

  void check(int status) const;

  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
  std::string path_;
  int bound_ = 0;
};

class SqlDatabase {
 public:
  /// Changes nothing on the disk and creates nothing beside the file, even for a database in WAL mode.
  /// Refuses one that is damaged or half written.
  static SqlDatabase open(const std::filesystem::path& path);
  /// An empty database in memory, for `save`.
  static SqlDatabase create();

  /// For errors.
  const std::string& path() const { return path_; }
  /// Only real tables count, since a view could compute for ever.
  bool has_table(std::string_view table) const;
  std::vector<std::string> columns(std::string_view table) const;
  SqlStatement prepare(std::string_view sql) const;
  /// Runs statements that return nothing.
  void execute(const std::string& sql);
  /// If it fails, an earlier file at `path` stays whole.
  void save(const std::filesystem::path& path) const;

 private:
  struct Close {
    void operator()(sqlite3* database) const;
  };

  SqlDatabase(const std::string& uri, int flags, std::string path);

  std::unique_ptr<sqlite3, Close> database_;
  std::string path_;
};

}  // namespace tercel
