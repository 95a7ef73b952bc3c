#pragma once

#include "formats/json/json_writer.h"
#include "profile/ascend/dbg_file.h"

namespace tercel {

/// One object, with every field of the file.
void write_json(const DbgFile& file, JsonWriter& json);

}  // namespace tercel
