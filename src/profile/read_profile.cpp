#include "profile/read_profile.h"

#include <system_error>

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/dataset/line_reader.h"
#include "formats/recording/file_format.h"
#include "profile/ascend/capture_folder.h"
#include "profile/ascend/capture_join.h"
#include "profile/ascend/dbg_file.h"
#include "profile/ascend/uncounted_tasks.h"
#include "profile/ascend/unified_database.h"
#include "profile/saved_run.h"

namespace tercel {
namespace {

TaskTable read_one_capture_file(CaptureRole role, const std::filesystem::path& path) {
  TaskTable table;
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  for (const std::filesystem::path& used : read_capture_file(role, path, table)) {
    table.files.push_back(path_from_folder(used, folder));
  }
  return table;
}

TaskTable read_profile_database(const std::filesystem::path& path) {
  const SqlDatabase database = SqlDatabase::open(path);
  if (is_saved_run(database)) return read_saved_run(database);
  if (is_unified_database(database)) return read_one_capture_file(CaptureRole::MsprofDatabase, path);
  if (database.has_table("TaskInfo") || path.filename().string().starts_with("ge_info")) {
    return read_one_capture_file(CaptureRole::GeInfo, path);
  }
  if (database.has_table("AscendTask")) {
    fail(ErrorCode::InvalidArgument,
         "{} has times but no names; report its PROF folder, or host/sqlite/ge_info.db there", path.string());
  }
  fail(ErrorCode::InvalidArgument,
       "{} is a database, but not a profile: it has no table TaskInfo or COMPUTE_TASK_INFO, and "
       "'tercel profile -o' did not write it",
       path.string());
}

TaskTable read_profile_file(const std::filesystem::path& path) {
  const std::string start = first_bytes(path, 16);
  if (start.starts_with("SQLite format 3")) return read_profile_database(path);
  // The reader of .dbg files says best what is wrong with a damaged one.
  if (is_dbg(bytes_of(start)) || (path.extension() == ".dbg" && !is_text_file(path))) {
    return read_one_capture_file(CaptureRole::Dbg, path);
  }
  if (!start.empty() && !is_text_file(path)) {
    fail(ErrorCode::InvalidArgument,
         "{} is not a profile: expected a CSV file, a SQLite database, a .dbg file or a folder; unpack an "
         "archive first, and for a model use 'tercel profile'",
         path.string());
  }
  return read_one_capture_file(CaptureRole::KernelDetails, path);
}

}  // namespace

TaskTable read_profile(const std::filesystem::path& path) {
  std::error_code problem;
  const std::filesystem::file_status status = std::filesystem::status(path, problem);
  if (problem) fail(ErrorCode::Io, "cannot read {}: {}", path.string(), problem.message());
  const bool is_folder = std::filesystem::is_directory(status);
  if (!is_folder && !std::filesystem::is_regular_file(status)) {
    fail(ErrorCode::Io, "cannot read {}: a profile must be a file or a folder, not a pipe or a device",
         path.string());
  }
  TaskTable table = is_folder ? read_capture_folder(path) : read_profile_file(path);
  table.path = path.string();
  if (!table.run) set_aside_kernels_of_collectives(table);
  merge_devices(table.devices);
  if (table.files.empty()) table.files.push_back(path.filename().string());
  if (is_folder || table.title.empty()) {
    table.title = (is_folder ? std::filesystem::weakly_canonical(path, problem) : path).filename().string();
  }
  return table;
}

}  // namespace tercel
