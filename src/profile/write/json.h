#pragma once

#include <string_view>

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// "slower", "faster", "appeared" or "went".
std::string_view change_word(OperatorChange::Kind kind);

/// One line. Times are in microseconds with all their digits, and what is unknown is null.
void write_report_json(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
