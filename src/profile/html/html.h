#pragma once

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// One page that holds its own styles, scripts and data, and is allowed no network.
void write_html(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
