#include "cli/common/report_output.h"

#include "cli/common/console.h"
#include "cli/common/report_tables.h"
#include "profile/write/files.h"
#include "profile/write/json.h"

namespace tercel {

void ReportOutput::add_options(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {path_option("--html", "FILE", "Save the report as a page that needs no network", files_.html),
       path_option("--trace", "FILE", "Save the timeline for Perfetto", files_.trace),
       path_option("--csv", "FILE", "Save the table of operators", files_.csv), json_option(json_)});
}

void ReportOutput::keep_apart_from(std::vector<std::filesystem::path> others) const {
  refuse_to_overwrite(files_, std::move(others));
}

void ReportOutput::write(const ProfileReport& report, const std::string& model_path) const {
  for (const std::string& warning : report.warnings) report_warning(warning);
  save_report(report, files_);
  json_ ? write_report_json(report, print) : print_report(report, model_path);
}

Option path_option(std::string names, std::string value, std::string help,
                   std::optional<std::filesystem::path>& target) {
  return {std::move(names), std::move(value), std::move(help), [&target](const std::string& text) {
            if (text.empty()) throw UsageError("expected a path, but got an empty one");
            target = text;
          }};
}

}  // namespace tercel
