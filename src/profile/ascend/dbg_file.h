// The description of a model that Ascend's compiler writes beside an `.exeom`. It holds no times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// Enumerations stay numbers here; ge_names.h names them.
struct DbgTensor {
  /// Where an output was before the compiler rewrote the graph.
  struct Origin {
    /// -1 if unknown.
    std::int32_t index = -1;
    std::int32_t data_type = 0;
    std::int32_t format = 0;
    std::optional<std::string> name;
  };

  std::int32_t data_type = 0;
  std::int32_t format = 0;
  std::int32_t address_type = 0;
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// -1 is an unknown size, -2 an unknown rank and -3 a dummy shape.
  std::optional<std::vector<std::int64_t>> shape;
  std::optional<std::vector<std::int64_t>> original_shape;
  /// Absent for an input.
  std::optional<Origin> origin;
};

/// A workspace or a buffer.
struct DbgRegion {
  std::int32_t kind = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// In bytes.
struct DbgMemory {
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  std::uint64_t weight = 0;
  std::uint64_t workspace = 0;
  std::uint64_t total = 0;
};

struct DbgOperator {
  std::uint32_t task_id = 0;
  /// The compiler leaves this 0. The logical stream is the operator's own.
  std::uint32_t stream_id = 0;
  std::uint32_t logical_stream_id = 0;
  std::int32_t task_type = 0;
  std::uint32_t blocks = 0;
  bool is_multi_op = false;
  std::optional<std::string> name;
  std::optional<std::string> type;
  std::vector<std::string> original_names;
  std::optional<std::string> l1_subgraph;
  std::vector<DbgTensor> inputs;
  std::vector<DbgTensor> outputs;
  std::vector<DbgRegion> workspaces;
  std::vector<DbgRegion> buffers;
  std::vector<DbgMemory> memory;
};

struct DbgFile {
  std::uint32_t version = 0;
  std::string model_name;
  /// What the file says, which need not be how many it holds.
  std::int64_t declared_operators = 0;
  std::vector<DbgOperator> operators;
};

/// Whether it has the magic number.
bool is_dbg(std::span<const std::byte> bytes);

/// Errors and warnings give a byte offset; the caller adds the file's name.
DbgFile read_dbg(std::span<const std::byte> bytes, std::vector<std::string>& warnings);

/// Adds a task for each operator, and the file itself.
void add_dbg_tasks(std::shared_ptr<const DbgFile> file, TaskTable& table);

}  // namespace tercel
