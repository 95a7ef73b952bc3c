#include "profile/ascend/ge_info_tables.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/error.h"
#include "profile/ascend/cell_text.h"

namespace tercel {
namespace {

/// In the order of `GeId`.
constexpr std::array<std::string_view, 6> kGeIdColumns = {"stream_id",  "task_id",  "batch_id",
                                                          "context_id", "model_id", "index_id"};
/// How the files say "none".
constexpr std::int64_t kNoGeId = 0xFFFFFFFF;

/// A column that the table may lack.
using GeColumn = std::optional<int>;

/// Goes through all the rows of a table.
class GeScan {
 public:
  GeScan(const SqlDatabase& database, std::string_view table)
      : rows_(database.prepare(fmt::format("SELECT * FROM {}", table))), names_(database.columns(table)) {
    for (std::size_t i = 0; i < id_columns_.size(); ++i) id_columns_[i] = column(kGeIdColumns[i]);
  }

  GeColumn column(std::string_view name) const {
    const auto found = std::find(names_.begin(), names_.end(), name);
    return found == names_.end() ? GeColumn() : static_cast<int>(found - names_.begin());
  }
  GeColumn column(std::string_view name, std::string_view older_name) const {
    return column(name) ? column(name) : column(older_name);
  }

  std::vector<GeId> id_columns() const {
    std::vector<GeId> present;
    for (std::size_t i = 0; i < id_columns_.size(); ++i) {
      if (id_columns_[i]) present.push_back(static_cast<GeId>(i));
    }
    return present;
  }

  bool next() { return rows_.next(); }

  CellText text(GeColumn column) const { return column ? rows_.text(*column) : std::nullopt; }
  std::optional<std::int64_t> integer(GeColumn column) const {
    return column ? rows_.integer(*column) : std::nullopt;
  }

  /// An id or a count. Absent for the -1 and the 4294967295 that stand for none.
  std::optional<std::uint32_t> natural(GeColumn column) const {
    const std::int64_t value = integer(column).value_or(kNoGeId);
    return value >= 0 && value < kNoGeId ? std::optional<std::uint32_t>(value) : std::nullopt;
  }
  std::optional<std::uint32_t> id(GeId id) const {
    return natural(id_columns_[static_cast<std::size_t>(id)]);
  }

  GeRowIds ids(std::optional<std::int64_t> time) const {
    GeRowIds ids = {.time = time};
    for (std::size_t i = 0; i < id_columns_.size(); ++i)
      ids.values[i] = integer(id_columns_[i]).value_or(kNoGeId);
    return ids;
  }

 private:
  SqlStatement rows_;
  std::vector<std::string> names_;
  std::array<GeColumn, kGeIdColumns.size()> id_columns_;
};

class GeTensorColumns {
 public:
  GeTensorColumns(const GeScan& scan, const std::string& side)
      : shapes_(scan.column(side + "_shapes")),
        types_(scan.column(side + "_data_types")),
        formats_(scan.column(side + "_formats")) {}

  TensorTexts read(const GeScan& scan, TextPool& texts) const {
    return tensors_of_cells(scan.text(shapes_), scan.text(types_), scan.text(formats_), texts);
  }

 private:
  GeColumn shapes_;
  GeColumn types_;
  GeColumn formats_;
};

}  // namespace

GeTable<TaskRow> read_ge_descriptions(const SqlDatabase& database, std::string_view table, TextPool& texts) {
  GeScan scan(database, table);
  const GeColumn name = scan.column("op_name");
  const GeColumn type = scan.column("op_type");
  const GeColumn core = scan.column("task_type");
  const GeColumn state = scan.column("op_state");
  const GeColumn device = scan.column("device_id");
  const GeColumn launch_time = scan.column("timestamp");
  // Beside block_num, block_dim is something else: the shape of a SIMT kernel's block.
  const GeColumn blocks = scan.column("block_num", "block_dim");
  const GeColumn mix_blocks = scan.column("mix_block_num", "mix_block_dim");
  const GeTensorColumns inputs(scan, "input");
  const GeTensorColumns outputs(scan, "output");

  GeTable<TaskRow> result = {.id_columns = scan.id_columns()};
  while (scan.next()) {
    result.ids.push_back(scan.ids(scan.integer(launch_time)));
    result.rows.push_back({.name = label_of_cell(scan.text(name), texts),
                           .type = label_of_cell(scan.text(type), texts),
                           .core = label_of_cell(scan.text(core), texts),
                           .state = state_of_cell(scan.text(state)),
                           .device = scan.natural(device),
                           .stream = scan.id(GeId::Stream),
                           .task_id = scan.id(GeId::Task),
                           .iteration = scan.id(GeId::Iteration),
                           .blocks = scan.natural(blocks),
                           .mix_blocks = scan.natural(mix_blocks),
                           .inputs = inputs.read(scan, texts),
                           .outputs = outputs.read(scan, texts)});
    // A capture that does not record blocks writes 0.
    if (result.rows.back().blocks == 0U) result.rows.back().blocks.reset();
  }
  return result;
}

GeTable<GeExecution> read_ge_executions(const SqlDatabase& database, const std::filesystem::path& path) {
  GeScan scan(database, "AscendTask");
  const GeColumn start_column = scan.column("start_time");
  const GeColumn duration_column = scan.column("duration");

  GeTable<GeExecution> result = {.id_columns = scan.id_columns()};
  while (scan.next()) {
    std::optional<std::int64_t> start = scan.integer(start_column);
    if (start == -1) start.reset();
    const std::optional<std::int64_t> duration = scan.integer(duration_column);
    const std::int64_t length = duration.value_or(0);
    if (start && (*start < 0 || length < 0 || length > std::numeric_limits<std::int64_t>::max() - *start)) {
      fail(ErrorCode::InvalidModel,
           "{}: row {} of AscendTask starts at {} ns and lasts {} ns, but times must be from 0 to 2^63; "
           "parse the capture again with msprof",
           path.string(), result.rows.size() + 1, *start, length);
    }
    result.ids.push_back(scan.ids(start));
    result.rows.push_back({.duration_ns = duration, .iteration = scan.id(GeId::Iteration)});
  }
  return result;
}

}  // namespace tercel
