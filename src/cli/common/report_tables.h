#pragma once

#include <string>

#include "profile/report.h"

namespace tercel {

/// The report for a terminal. Long tables give only their first rows.
void print_report(const ProfileReport& report, const std::string& model_path);

}  // namespace tercel
