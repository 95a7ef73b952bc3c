#pragma once

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// One page that holds its own styles, scripts and data, and is allowed no network.
void write_page(std::string_view file, FunctionRef<void(JsonWriter&)> write_data, const TextSink& sink);
/// That page for a profile.
void write_html(const ProfileReport& report, const TextSink& sink);

}  // namespace tercel
