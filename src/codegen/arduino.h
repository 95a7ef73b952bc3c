#pragma once

#include <vector>

#include "codegen/writers.h"

namespace tercel {

/// A folder NAME in Arduino's library format: `sources` under src/, a manifest and an example sketch.
std::vector<CFile> arduino_library(std::vector<CFile> sources, const Firmware& firmware,
                                   const CInterface& names, bool with_self_test);

}  // namespace tercel
