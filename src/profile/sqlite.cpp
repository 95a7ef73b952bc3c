#include "profile/sqlite.h"

#include <fast_float/fast_float.h>
#include <sqlite3.h>

#include <charconv>
#include <cmath>
#include <new>
#include <span>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/excerpt.h"
#include "profile/sqlite_file.h"

namespace tercel {
namespace {

constexpr std::string_view kDamagedDatabaseAdvice = "copy or export it again";

void check_sql(int status, sqlite3* database, std::string_view path) {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_NOMEM) throw std::bad_alloc();
  const char* message = sqlite3_errmsg(database);
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
    fail(ErrorCode::InvalidModel, "{}: the database is damaged or cut short ({}); {}", path, message,
         kDamagedDatabaseAdvice);
  }
  const bool is_io = status == SQLITE_CANTOPEN || status == SQLITE_IOERR || status == SQLITE_FULL;
  fail(is_io ? ErrorCode::Io : ErrorCode::InvalidModel, "{}: {}", path, message);
}

/// What SQLite's "Defense Against The Dark Arts" advises for files from anywhere.
void distrust_database(sqlite3* database) {
  sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  for (const int feature : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_DQS_DML}) {
    sqlite3_db_config(database, feature, 0, nullptr);
  }
  sqlite3_drop_modules(database, nullptr);
  sqlite3_limit(database, SQLITE_LIMIT_LENGTH, 16 << 20);
  sqlite3_limit(database, SQLITE_LIMIT_SQL_LENGTH, 100'000);
  sqlite3_limit(database, SQLITE_LIMIT_EXPR_DEPTH, 100);
  sqlite3_limit(database, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 50);
  sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
}

/// After this, reading a table takes time in proportion to the file: no page is reached twice, and no value
/// is computed.
void check_database_structure(const SqlDatabase& database, std::string_view path) {
  SqlStatement computed = database.prepare(
      "SELECT t.name FROM sqlite_master t, pragma_table_xinfo(t.name) c "
      "WHERE t.type LIKE 'table' AND t.rootpage > 0 AND c.hidden > 1");
  if (computed.next()) {
    fail(ErrorCode::Unsupported,
         "{}: table {} has a computed column, which no profiler writes; drop the column", path,
         quoted_excerpt(computed.text(0).value_or("")));
  }
  SqlStatement check = database.prepare("PRAGMA quick_check(1)");
  const std::string_view verdict = check.next() ? check.text(0).value_or("") : "";
  if (verdict == "ok") return;
  fail(ErrorCode::InvalidModel, "{}: the database is damaged ({}); {}", path,
       verdict.substr(verdict.rfind('\n') + 1), kDamagedDatabaseAdvice);
}

}  // namespace

void SqlStatement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void SqlStatement::check(int status) const { check_sql(status, sqlite3_db_handle(statement_.get()), path_); }

bool SqlStatement::next() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) check(status);
  return status == SQLITE_ROW;
}

std::optional<std::string_view> SqlStatement::text(int column) const {
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  const auto* start = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  if (start == nullptr) return "";
  return std::string_view(start, sqlite3_column_bytes(statement_.get(), column));
}

std::optional<std::int64_t> SqlStatement::integer(int column) const {
  const int type = sqlite3_column_type(statement_.get(), column);
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement_.get(), column);
  if (type == SQLITE_TEXT) {
    // A double would lose the last digits of a time.
    const std::string_view digits = *text(column);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error == std::errc() && end == digits.data() + digits.size()) return value;
  }
  const std::optional<double> value = real(column);
  if (!value) return std::nullopt;
  if (std::abs(*value) >= 0x1p63) {
    fail(ErrorCode::InvalidModel, "{}: column {} holds {}, where an integer of 64 bits was expected", path_,
         sqlite3_column_name(statement_.get(), column), *value);
  }
  return std::llround(*value);
}

std::optional<double> SqlStatement::real(int column) const {
  const int type = sqlite3_column_type(statement_.get(), column);
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) return sqlite3_column_double(statement_.get(), column);
  if (type != SQLITE_TEXT) return std::nullopt;
  const std::string_view digits = *text(column);
  double value = 0;
  const auto [end, error] = fast_float::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

SqlStatement& SqlStatement::bind(std::optional<std::int64_t> value) {
  ++bound_;
  check(value ? sqlite3_bind_int64(statement_.get(), bound_, *value)
              : sqlite3_bind_null(statement_.get(), bound_));
  return *this;
}

SqlStatement& SqlStatement::bind_real(std::optional<double> value) {
  if (!value) return bind(std::nullopt);
  check(sqlite3_bind_double(statement_.get(), ++bound_, *value));
  return *this;
}

SqlStatement& SqlStatement::bind_text(std::string_view value) {
  // A null pointer would bind NULL.
  const char* start = value.empty() ? "" : value.data();
  check(sqlite3_bind_text64(statement_.get(), ++bound_, start, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
  return *this;
}

void SqlStatement::execute() {
  next();
  check(sqlite3_reset(statement_.get()));
  sqlite3_clear_bindings(statement_.get());
  bound_ = 0;
}

void SqlDatabase::Close::operator()(sqlite3* database) const { sqlite3_close_v2(database); }

SqlDatabase::SqlDatabase(const std::string& uri, int flags, std::string path) : path_(std::move(path)) {
  sqlite3* handle = nullptr;
  const int status =
      sqlite3_open_v2(uri.c_str(), &handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(handle);
  check_sql(status, handle, path_);
}

SqlDatabase SqlDatabase::open(const std::filesystem::path& path) {
  const UntouchedSqlFile file(path);
  SqlDatabase database(file.uri(), SQLITE_OPEN_READONLY, path.string());
  distrust_database(database.database_.get());
  database.execute("PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0; BEGIN");
  check_database_structure(database, database.path_);
  return database;
}

SqlDatabase SqlDatabase::create() { return {":memory:", SQLITE_OPEN_READWRITE, "a new database"}; }

bool SqlDatabase::has_table(std::string_view table) const {
  return prepare(
             "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ? COLLATE NOCASE")
      .bind_text(table)
      .next();
}

std::vector<std::string> SqlDatabase::columns(std::string_view table) const {
  std::vector<std::string> names;
  if (!has_table(table)) return names;
  SqlStatement rows = prepare("SELECT name FROM pragma_table_info(?)");
  rows.bind_text(table);
  while (rows.next()) names.emplace_back(rows.text(0).value_or(""));
  return names;
}

SqlStatement SqlDatabase::prepare(std::string_view sql) const {
  sqlite3_stmt* handle = nullptr;
  check_sql(sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &handle, nullptr),
            database_.get(), path_);
  SqlStatement statement;
  statement.statement_.reset(handle);
  statement.path_ = path_;
  return statement;
}

void SqlDatabase::execute(const std::string& sql) {
  check_sql(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr), database_.get(), path_);
}

void SqlDatabase::save(const std::filesystem::path& path) const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(
      sqlite3_serialize(database_.get(), "main", &size, 0), &sqlite3_free);
  if (!bytes && size != 0) throw std::bad_alloc();
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(bytes.get(), static_cast<std::size_t>(size))));
  file.commit();
}

}  // namespace tercel
