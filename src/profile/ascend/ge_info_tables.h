// The tables of `ge_info.db` and `ascend_task.db`. Their columns are found by name, since each year has
// others.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/ascend/ge_info_join.h"
#include "profile/sqlite.h"
#include "profile/task_table.h"

namespace tercel {

template <class Row>
struct GeTable {
  /// The ids that it has a column for.
  std::vector<GeId> id_columns;
  /// One for each row.
  std::vector<GeRowIds> ids;
  std::vector<Row> rows;
};

/// Its start is the `time` of its ids, which is absent if the device did not record it.
struct GeExecution {
  std::optional<std::int64_t> duration_ns;
  std::optional<std::uint32_t> iteration;
};

/// `TaskInfo`, or `TensorInfo`, which has a part of its columns.
GeTable<TaskRow> read_ge_descriptions(const SqlDatabase& database, std::string_view table, TextPool& texts);

/// `AscendTask`. `path` is for errors.
GeTable<GeExecution> read_ge_executions(const SqlDatabase& database, const std::filesystem::path& path);

}  // namespace tercel
