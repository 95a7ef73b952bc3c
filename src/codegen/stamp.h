// The first line of a generated file, with a checksum by which an edit shows.
#pragma once

#include <string>
#include <string_view>

#include "codegen/writers.h"

namespace tercel {

/// The line to put before the file's text.
std::string stamp_for(const CFile& file);

enum class Authorship { Generated, Edited, Unknown };

/// Where the `text` that is in the place of `file` came from. What a checkout or an editor changes unasked is
/// no edit: line ends, a byte-order mark, empty lines, and the whitespace around a line. Text without a stamp
/// counts as generated only if `file` would restore all of it.
Authorship authorship_of(std::string_view text, const CFile& file);

}  // namespace tercel
