#pragma once

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// The operator table for a spreadsheet, in which no cell becomes a formula. What is unknown is empty.
void write_operator_csv(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
