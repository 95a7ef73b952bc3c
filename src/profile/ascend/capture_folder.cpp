#include "profile/ascend/capture_folder.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "profile/ascend/capture_csv.h"
#include "profile/ascend/capture_join.h"
#include "profile/ascend/dbg_file.h"
#include "profile/ascend/ge_info.h"
#include "profile/ascend/unified_database.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

void read_dbg_into(const std::filesystem::path& path, TaskTable& table) {
  const SharedBytes file = read_whole_file(path);
  std::vector<std::string> warnings;
  try {
    add_dbg_tasks(std::make_shared<const DbgFile>(read_dbg(file.bytes, warnings)), table);
  } catch (const Error& error) {
    rethrow_in(path.string(), error);
  }
  for (const std::string& warning : warnings) {
    table.warnings.push_back(fmt::format("{}: {}", path.filename().string(), warning));
  }
}

class CaptureFolderReader {
 public:
  explicit CaptureFolderReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  TaskTable read() && {
    using enum CaptureRole;
    const auto captures = find_captures(folder_, table_.warnings);
    std::vector<const CaptureFiles*> unread;
    for (const auto& [path, capture] : captures) {
      capture_ = table_.texts.add(path_from_folder(path, folder_));
      if (!read_single_tasks(capture)) unread.push_back(&capture);
    }
    capture_ = TextId::Unknown;
    // Sums and bare descriptions do not mix with single tasks.
    for (const CaptureRole role : {OpStatistic, Dbg}) {
      const bool is_needed = table_.tasks.empty();
      for (const CaptureFiles* capture : unread) {
        if (is_needed) {
          read_best_of({role}, *capture);
        } else if (role == OpStatistic && capture->contains(role)) {
          table_.warnings.push_back(fmt::format("left out {}, which has only totals",
                                                path_from_folder(capture->at(role).front(), folder_)));
        }
      }
    }
    if (table_.tasks.empty()) explain_absence();
    if (const std::size_t repeats = join_captures(table_, task_ends_, communication_ends_); repeats > 0) {
      table_.warnings.push_back(fmt::format("left out {} that another file has too",
                                            counted(static_cast<std::int64_t>(repeats), "task")));
    }
    return std::move(table_);
  }

 private:
  static std::span<const std::filesystem::path> files_of(const CaptureFiles& capture, CaptureRole role) {
    const auto found = capture.find(role);
    return found == capture.end() ? std::span<const std::filesystem::path>() : found->second;
  }

  /// Turns an error into a warning, since another file may do.
  bool attempt(FunctionRef<void()> work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (!first_error_) first_error_ = error;
      table_.warnings.push_back(fmt::format("passed over a file: {}", error.what()));
      return false;
    }
  }

  bool read_single_tasks(const CaptureFiles& capture) {
    using enum CaptureRole;
    if (read_best_of({KernelDetails, OpSummary, FrameworkDatabase, MsprofDatabase, OpBasicInfo}, capture))
      return true;
    // ge_info.db tells more of each task, but times matter most.
    const std::span descriptions = files_of(capture, GeInfo);
    if (descriptions.empty() || find_device_times(descriptions.front()).empty())
      return read_best_of({TaskTime, GeInfo}, capture);
    return read_best_of({GeInfo, TaskTime}, capture);
  }

  bool read_best_of(std::initializer_list<CaptureRole> roles, const CaptureFiles& capture) {
    const RowCounts first = row_counts();
    for (const CaptureRole role : roles) {
      if (!read_all_or_none(role, files_of(capture, role))) continue;
      const std::optional<std::uint32_t> only_device = read_devices(capture);
      for (const std::span rows : rows_since(first)) set_absent_devices(rows, only_device);
      const std::span tasks = rows_since(first).front();
      if (role < CaptureRole::GeInfo &&
          std::any_of(tasks.begin(), tasks.end(), [&](const TaskRow& task) { return lacks_state(task); })) {
        complete(tasks, CaptureRole::GeInfo, capture);
      }
      if (role <= CaptureRole::GeInfo) complete(tasks, CaptureRole::Dbg, capture);
      return true;
    }
    return false;
  }

  /// Some of the slices would pass for the whole capture, so one that is damaged undoes the others.
  bool read_all_or_none(CaptureRole role, std::span<const std::filesystem::path> files) {
    const std::array sizes{table_.tasks.size(),     table_.totals.size(),    table_.communication.size(),
                           table_.uncounted.size(), table_.dbg_files.size(), table_.files.size(),
                           task_ends_.size()};
    const bool had_whole_collectives = table_.has_whole_collectives;
    const bool is_whole = attempt([&] {
      for (const std::filesystem::path& file : files) read_file(role, file);
    });
    const auto [tasks, totals, communication, uncounted, dbg_files, names, ends] = sizes;
    if (is_whole && table_.tasks.size() > tasks) return true;
    table_.tasks.resize(tasks);
    table_.totals.resize(totals);
    table_.communication.resize(communication);
    table_.uncounted.resize(uncounted);
    table_.has_whole_collectives = had_whole_collectives;
    table_.dbg_files.resize(dbg_files);
    table_.files.resize(names);
    task_ends_.resize(ends);
    communication_ends_.resize(ends);
    return false;
  }

  /// Of the table's three lists of rows.
  using RowCounts = std::array<std::size_t, 3>;
  RowCounts row_counts() const {
    return {table_.tasks.size(), table_.communication.size(), table_.uncounted.size()};
  }
  std::array<std::span<TaskRow>, 3> rows_since(const RowCounts& first) {
    return {std::span(table_.tasks).subspan(first[0]), std::span(table_.communication).subspan(first[1]),
            std::span(table_.uncounted).subspan(first[2])};
  }

  void read_file(CaptureRole role, const std::filesystem::path& file) {
    const RowCounts first = row_counts();
    for (const std::filesystem::path& used : read_capture_file(role, file, table_)) note_file(used);
    if (table_.totals.size() != (role == CaptureRole::OpStatistic ? table_.tasks.size() : 0)) {
      fail(ErrorCode::InvalidArgument, "{} has the columns of {}; rename it", file.string(), table_.kind);
    }
    task_ends_.push_back(table_.tasks.size());
    communication_ends_.push_back(table_.communication.size());
    for (const std::span rows : rows_since(first)) {
      set_absent_devices(rows, device_of_path(file));
      for (TaskRow& task : rows) task.capture = capture_;
    }
  }

  static void set_absent_devices(std::span<TaskRow> tasks, std::optional<std::uint32_t> device) {
    for (TaskRow& task : tasks) {
      if (!task.device) task.device = device;
    }
  }

  /// Returns the capture's device, if it has just one.
  std::optional<std::uint32_t> read_devices(const CaptureFiles& capture) {
    std::set<std::uint32_t> ids;
    for (const std::filesystem::path& file : files_of(capture, CaptureRole::DeviceInfo)) {
      attempt([&] {
        const std::vector<NpuDevice> devices = read_device_info(file);
        if (!devices.empty()) note_file(file);
        table_.devices.insert(table_.devices.end(), devices.begin(), devices.end());
      });
      if (const std::optional<std::uint32_t> id = device_of_path(file)) ids.insert(*id);
    }
    return ids.size() == 1 ? std::optional(*ids.begin()) : std::nullopt;
  }

  bool lacks_state(const TaskRow& task) const {
    return task.state == ShapeState::Unknown && !is_communication(task, table_.texts);
  }

  void complete(std::span<TaskRow> tasks, CaptureRole role, const CaptureFiles& capture) {
    for (const std::filesystem::path& file : files_of(capture, role)) {
      attempt([&] {
        TaskTable described;
        if (role == CaptureRole::Dbg) {
          read_dbg_into(file, described);
        } else {
          read_ge_info(file, {}, described);
        }
        if (complete_by_name(tasks, table_.texts, described) || role == CaptureRole::Dbg) note_file(file);
        table_.dbg_files.insert(table_.dbg_files.end(), described.dbg_files.begin(),
                                described.dbg_files.end());
      });
    }
  }

  void note_file(const std::filesystem::path& file) {
    table_.files.push_back(path_from_folder(file, folder_));
  }

  [[noreturn]] void explain_absence() const {
    if (first_error_) throw Error(*first_error_);
    fail(ErrorCode::InvalidArgument,
         "found no tasks in {}: it has no kernel_details.csv, op_summary*.csv, task_time*.csv, "
         "OpBasicInfo*.csv, msprof_*.db, "
         "ascend_pytorch_profiler*.db, ge_info.db or .dbg file that holds any; if it has only raw data, run "
         "'msprof --export=on --output=FOLDER' first{}",
         folder_.string(), table_.warnings.empty() ? "" : " (" + table_.warnings.front() + ")");
  }

  std::filesystem::path folder_;
  TaskTable table_;
  /// The capture that is being read.
  TextId capture_ = TextId::Unknown;
  /// The sizes of the table's lists after each file.
  std::vector<std::size_t> task_ends_;
  std::vector<std::size_t> communication_ends_;
  std::optional<Error> first_error_;
};

}  // namespace

std::vector<std::filesystem::path> read_capture_file(CaptureRole role, const std::filesystem::path& path,
                                                     TaskTable& table) {
  std::vector<std::filesystem::path> used{path};
  if (role == CaptureRole::GeInfo) {
    const std::vector<DeviceTimes> times = find_device_times(path);
    read_ge_info(path, times, table);
    table.kind = "ge_info.db";
    for (const DeviceTimes& device : times) used.push_back(device.path);
  } else if (role == CaptureRole::Dbg) {
    read_dbg_into(path, table);
    table.kind = ".dbg file";
  } else if (role == CaptureRole::FrameworkDatabase || role == CaptureRole::MsprofDatabase) {
    read_unified_database(path, table);
  } else {
    read_capture_csv(path, table);
  }
  return used;
}

TaskTable read_capture_folder(const std::filesystem::path& folder) {
  TaskTable table = CaptureFolderReader(folder).read();
  table.kind = "Ascend folder";
  return table;
}

std::string path_from_folder(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::filesystem::absolute(file)
      .lexically_normal()
      .lexically_proximate(std::filesystem::absolute(folder).lexically_normal())
      .string();
}

}  // namespace tercel
