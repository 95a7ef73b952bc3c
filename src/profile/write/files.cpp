#include "profile/write/files.h"

#include <deque>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "base/same_file.h"
#include "profile/html/html.h"
#include "profile/write/csv.h"
#include "profile/write/trace.h"

namespace tercel {

std::vector<std::filesystem::path> files_behind(const TaskTable& table, const std::filesystem::path& path) {
  const std::filesystem::path named = std::filesystem::absolute(path);
  const std::filesystem::path folder = std::filesystem::is_directory(named) ? named : named.parent_path();
  std::vector<std::filesystem::path> files{named};
  for (const std::string& file : table.files) files.push_back(folder / file);
  return files;
}

void refuse_to_overwrite(const ReportFiles& files, std::vector<std::filesystem::path> others) {
  for (const auto& output : {files.html, files.csv, files.trace}) {
    if (!output) continue;
    refuse_to_replace(*output, others);
    others.push_back(*output);
  }
}

void save_report(const ProfileReport& report, const ReportFiles& files) {
  if (files.trace) require_start_times(*report.table);
  std::deque<AtomicFile> written;
  const auto save = [&](const std::optional<std::filesystem::path>& path, const auto& write) {
    if (!path) return;
    AtomicFile& file = written.emplace_back(*path);
    write(report, [&file](std::string_view piece) { file.write(bytes_of(piece)); });
    file.finish();
  };
  save(files.html, write_html);
  save(files.csv, write_operator_csv);
  save(files.trace, write_trace);
  for (AtomicFile& file : written) file.commit();
}

}  // namespace tercel
