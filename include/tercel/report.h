// Profiles of Tercel's runs and of Ascend NPUs, and their reports. All of it is in the library
// `tercel::toolkit`.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tercel/model.h"
#include "tercel/profile.h"

namespace tercel {

struct ProfileReport;
struct TaskTable;

/// The tasks of one run or capture. It never changes, and copies share their content.
class TERCEL_API Profile {
 public:
  /// Reads a saved run, or a file or folder of Ascend's tools. The format is told by the content.
  static Profile load(const std::filesystem::path& path);
  explicit Profile(RunProfile run, std::string title = "model");
  /// `inputs` are the files of the model that ran, which neither `save` nor a report will then replace.
  Profile(RunProfile run, std::string title, std::vector<std::filesystem::path> inputs)
      : Profile(std::move(run), std::move(title)) {
    inputs_ = std::move(inputs);
  }

  /// Writes a SQLite file that `load` reads. Only a run of Tercel's can be saved.
  void save(const std::filesystem::path& path) const;

  /// Names without repeats, in the order of their first tasks. An operator that ran both ways is in both
  /// lists, and one whose state is not recorded is in neither.
  std::vector<std::string> static_operators() const;
  std::vector<std::string> dynamic_operators() const;

 private:
  friend class Report;

  Profile() = default;

  std::shared_ptr<const TaskTable> table_;
  std::vector<std::filesystem::path> inputs_;
};

struct ReportOptions {
  /// The model that was profiled, which tells why operators are dynamic.
  std::optional<Model> model;
  /// An earlier profile to compare with.
  std::optional<Profile> against;
};

struct ReportFiles {
  /// One page that needs no network.
  std::optional<std::filesystem::path> html;
  /// The table of operators.
  std::optional<std::filesystem::path> csv;
  /// Chrome trace events, for Perfetto. The profile must have start times.
  std::optional<std::filesystem::path> trace;
};

/// What is slow, what is dynamic, and what to do about it.
class TERCEL_API Report {
 public:
  explicit Report(const Profile& profile, const ReportOptions& options = {});

  /// What `tercel report --json` prints.
  std::string to_json() const;
  /// Replaces no file until all are written, and refuses a path that the report was made from.
  void save(const ReportFiles& files) const;

 private:
  std::shared_ptr<const ProfileReport> report_;
  std::vector<std::filesystem::path> inputs_;
};

}  // namespace tercel
