#include "profile/html/html.h"
#include "profile/read_profile.h"
#include "profile/write/csv.h"
#include "profile/write/json.h"
#include "profile/write/trace.h"
#include "targets.h"

namespace tercel {

void fuzz_profile(std::string_view input) {
  const auto table = std::make_shared<const TaskTable>(read_profile(input_as_file("capture", input)));
  const ProfileReport report = make_report(table, nullptr, table.get());
  for (const auto write : {write_report_json, write_operator_csv, write_html, write_trace}) {
    allow_refusal([&] { write(report, [](std::string_view) {}); });
  }
}

}  // namespace tercel
