#pragma once

#include "formats/json/json_writer.h"
#include "profile/report.h"

namespace tercel {

/// The object that the page's scripts read. data.js describes it.
void write_page_data(const ProfileReport& report, JsonWriter& json);

}  // namespace tercel
