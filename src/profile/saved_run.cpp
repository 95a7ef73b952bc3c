#include "profile/saved_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "profile/run_table.h"
#include "profile/tensor_list.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// "Trcl"
constexpr std::int64_t kRunApplicationId = 0x5472636C;
/// Raise it only for a change that an older reader would misread, and go on reading all earlier versions.
constexpr std::int64_t kRunSchemaVersion = 1;

constexpr std::string_view kRunSchema = R"(
CREATE TABLE run (
  title TEXT NOT NULL, steps INTEGER NOT NULL, threads INTEGER NOT NULL, runs INTEGER NOT NULL,
  median_us REAL NOT NULL, peak_gflops REAL NOT NULL, peak_gbytes_per_second REAL NOT NULL);
CREATE TABLE steps (
  step INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, kernel TEXT NOT NULL, dynamic_cause TEXT,
  median_us REAL NOT NULL, p10_us REAL NOT NULL, p90_us REAL NOT NULL,
  flops INTEGER, bytes INTEGER NOT NULL, share_of_peak REAL, live_bytes INTEGER NOT NULL);
CREATE TABLE nodes (
  step INTEGER NOT NULL REFERENCES steps, position INTEGER NOT NULL, name TEXT NOT NULL,
  PRIMARY KEY (step, position));
CREATE TABLE tensors (
  step INTEGER NOT NULL REFERENCES steps, role TEXT NOT NULL, position INTEGER NOT NULL, type TEXT, shape TEXT,
  PRIMARY KEY (step, role, position));
)";

void insert_layouts(SqlStatement& insert, std::int64_t step, std::string_view role,
                    const std::vector<TensorLayout>& layouts) {
  for (std::int64_t i = 0; i < std::ssize(layouts); ++i) {
    insert.bind(step).bind_text(role).bind(i);
    if (layouts[i].type != DataType::Undefined) {
      insert.bind_text(to_string(layouts[i].type));
      insert.bind_text(fmt::format("[{}]", fmt::join(layouts[i].shape, ",")));
    }
    insert.execute();
  }
}

void insert_steps(SqlDatabase& database, const std::vector<StepProfile>& all) {
  SqlStatement steps =
      database.prepare("INSERT INTO steps VALUES (?, ?, ?, ?, NULLIF(?, ''), ?, ?, ?, ?, ?, ?, ?)");
  SqlStatement nodes = database.prepare("INSERT INTO nodes VALUES (?, ?, ?)");
  SqlStatement tensors = database.prepare("INSERT INTO tensors VALUES (?, ?, ?, ?, ?)");
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    const StepProfile& step = all[i];
    steps.bind(i)
        .bind_text(step.name)
        .bind_text(step.type)
        .bind_text(step.kernel)
        .bind_text(step.dynamic_cause);
    steps.bind_real(step.median_us).bind_real(step.p10_us).bind_real(step.p90_us);
    steps.bind(step.flops).bind(step.bytes).bind_real(step.share_of_peak).bind(step.live_bytes).execute();
    for (std::int64_t j = 0; j < std::ssize(step.nodes); ++j)
      nodes.bind(i).bind(j).bind_text(step.nodes[j]).execute();
    insert_layouts(tensors, i, "input", step.inputs);
    insert_layouts(tensors, i, "output", step.outputs);
  }
}

/// Goes through one table, and checks each cell as it is asked for by name.
class SavedRows {
 public:
  SavedRows(const SqlDatabase& database, const std::string& table, std::string_view order)
      : database_(database), table_(table), columns_(database.columns(table)) {
    if (columns_.empty()) refuse("is missing");
    rows_ = database.prepare(fmt::format("SELECT * FROM {} ORDER BY {}", table, order));
  }

  bool next() { return rows_.next(); }
  bool is_null(std::string_view column) const { return !rows_.text(position(column)); }

  std::string text(std::string_view column) const {
    const std::optional<std::string_view> value = rows_.text(position(column));
    if (!value) refuse_cell(column, "text");
    return std::string(*value);
  }

  std::int64_t count(std::string_view column, std::int64_t least = 0, std::int64_t most = INT64_MAX) const {
    const std::optional<std::int64_t> value = rows_.integer(position(column));
    if (!value || *value < least || *value > most)
      refuse_cell(column, fmt::format("a whole number from {} to {}", least, most));
    return *value;
  }

  double amount(std::string_view column) const {
    const std::optional<double> value = rows_.real(position(column));
    if (!value || *value < 0 || *value > kMostAmount)
      refuse_cell(column, fmt::format("a number from 0 to {}", kMostAmount));
    return *value;
  }

  [[noreturn]] void refuse_cell(std::string_view column, std::string_view expected) const {
    refuse(fmt::format("has a row whose {} is not {}", column, expected));
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    fail(ErrorCode::InvalidModel, "{}: the saved run is damaged: table '{}' {}; profile the model again",
         database_.path(), table_, fault);
  }

  /// As microseconds, this still fits 63 bits of nanoseconds.
  static constexpr double kMostAmount = 1e15;

 private:
  int position(std::string_view column) const {
    const auto found = std::find(columns_.begin(), columns_.end(), column);
    if (found == columns_.end()) refuse(fmt::format("has no column '{}'", column));
    return static_cast<int>(found - columns_.begin());
  }

  const SqlDatabase& database_;
  std::string table_;
  std::vector<std::string> columns_;
  SqlStatement rows_;
};

std::vector<StepProfile> read_saved_steps(const SqlDatabase& database, std::int64_t expected) {
  std::vector<StepProfile> steps;
  double total_us = 0;
  SavedRows rows(database, "steps", "step");
  while (rows.next()) {
    if (rows.count("step") != std::ssize(steps)) rows.refuse(fmt::format("lacks step {}", steps.size()));
    StepProfile& step = steps.emplace_back(StepProfile{.name = rows.text("name"),
                                                       .type = rows.text("type"),
                                                       .kernel = rows.text("kernel"),
                                                       .median_us = rows.amount("median_us"),
                                                       .p10_us = rows.amount("p10_us"),
                                                       .p90_us = rows.amount("p90_us"),
                                                       .bytes = rows.count("bytes"),
                                                       .live_bytes = rows.count("live_bytes")});
    if (!rows.is_null("dynamic_cause")) step.dynamic_cause = rows.text("dynamic_cause");
    if (!rows.is_null("flops")) step.flops = rows.count("flops");
    if (!rows.is_null("share_of_peak")) step.share_of_peak = rows.amount("share_of_peak");
    total_us += step.median_us;
  }
  if (total_us > SavedRows::kMostAmount) rows.refuse("has times that add up to over 30 years");
  if (std::ssize(steps) != expected)
    rows.refuse(fmt::format("should have {} rows, but has {}", expected, steps.size()));
  return steps;
}

StepProfile& step_of_row(const SavedRows& rows, std::vector<StepProfile>& steps) {
  return steps[rows.count("step", 0, std::ssize(steps) - 1)];
}

/// "[1,3]"
std::optional<Shape> parse_saved_shape(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']') || text.ends_with(",]")) return std::nullopt;
  return listed_shape(text.substr(1, text.size() - 2));
}

TensorLayout layout_of_row(const SavedRows& rows) {
  if (rows.is_null("type")) return {};
  const std::optional<DataType> type = data_type_named(rows.text("type"));
  if (!type) rows.refuse_cell("type", "an element type such as float");
  std::optional<Shape> shape = parse_saved_shape(rows.text("shape"));
  if (!shape) rows.refuse_cell("shape", "a list such as [1,3]");
  return {*type, std::move(*shape)};
}

void read_saved_details(const SqlDatabase& database, std::vector<StepProfile>& steps) {
  for (SavedRows rows(database, "nodes", "step, position"); rows.next();)
    step_of_row(rows, steps).nodes.push_back(rows.text("name"));
  for (SavedRows rows(database, "tensors", "step, role, position"); rows.next();) {
    const std::string role = rows.text("role");
    if (role != "input" && role != "output") rows.refuse_cell("role", "input or output");
    StepProfile& step = step_of_row(rows, steps);
    (role == "input" ? step.inputs : step.outputs).push_back(layout_of_row(rows));
  }
}

std::int64_t header_number(const SqlDatabase& database, std::string_view pragma) {
  SqlStatement row = database.prepare(fmt::format("PRAGMA {}", pragma));
  return row.next() ? row.integer(0).value_or(0) : 0;
}

}  // namespace

void save_run(const TaskTable& table, const std::filesystem::path& path) {
  if (!table.run) {
    fail(
        ErrorCode::Unsupported,
        "cannot save {}: only a run of Tercel's can be saved, and this is a capture; save its report instead",
        table.title);
  }
  const RunProfile& run = *table.run;
  SqlDatabase database = SqlDatabase::create();
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; BEGIN; {}",
                               kRunApplicationId, kRunSchemaVersion, kRunSchema));
  SqlStatement row = database.prepare("INSERT INTO run VALUES (?, ?, ?, ?, ?, ?, ?)");
  row.bind_text(table.title).bind(std::ssize(run.steps)).bind(run.threads).bind(run.runs);
  row.bind_real(run.median_us).bind_real(run.peak_gflops).bind_real(run.peak_gbytes_per_second).execute();
  insert_steps(database, run.steps);
  database.execute("COMMIT");
  database.save(path);
}

bool is_saved_run(const SqlDatabase& database) {
  return header_number(database, "application_id") == kRunApplicationId;
}

TaskTable read_saved_run(const SqlDatabase& database) {
  const std::int64_t version = header_number(database, "user_version");
  if (version > kRunSchemaVersion) {
    fail(ErrorCode::Unsupported,
         "{}: the run was saved in version {} of the format, and this Tercel reads up to version {}; update "
         "Tercel",
         database.path(), version, kRunSchemaVersion);
  }
  SavedRows row(database, "run", "1");
  if (version < 1) row.refuse(fmt::format("is of version {}, which never existed", version));
  if (!row.next()) row.refuse("is empty");
  std::string title = row.text("title");
  RunProfile run{.steps = read_saved_steps(database, row.count("steps")),
                 .threads = static_cast<int>(row.count("threads", 1, INT_MAX)),
                 .runs = row.count("runs", 1),
                 .median_us = row.amount("median_us"),
                 .peak_gflops = row.amount("peak_gflops"),
                 .peak_gbytes_per_second = row.amount("peak_gbytes_per_second")};
  if (row.next()) row.refuse("has more than one row");
  read_saved_details(database, run.steps);
  return table_of_run(std::move(run), std::move(title));
}

}  // namespace tercel
