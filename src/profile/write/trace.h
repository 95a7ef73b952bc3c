#pragma once

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// Throws unless some task has a start time and a duration.
void require_start_times(const TaskTable& table);

/// Chrome trace events for the tasks that have both: a process for each device, and a thread for each
/// stream. Times count from the first start, since a double cannot hold a date to the nanosecond.
void write_trace(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
