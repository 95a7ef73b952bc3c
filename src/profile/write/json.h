#pragma once

#include <string_view>

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// "slower", "faster", "appeared" or "went".
std::string_view change_word(OperatorChange::Kind kind);

/// All members of the report's object but "operators" and "dbg". `refer_to_operator` writes the value that
/// stands for an operator of a finding, given its position.
void write_report_overview(const ProfileReport& report, JsonWriter& json,
                           FunctionRef<void(std::uint32_t)> refer_to_operator);

/// One line. Times are in microseconds with all their digits, and what is unknown is null.
void write_report_json(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
