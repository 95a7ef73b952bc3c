// What the first lines of a file tell about all of it.
#pragma once

#include <span>
#include <string>

#include "formats/dataset/fields.h"

namespace tercel {

struct NumberedLine {
  std::int64_t number = 0;
  std::string text;
};

char choose_separator(std::span<const NumberedLine> lines, bool has_gap, const DataOptions& options);

/// Returns 0 if no number has a mark. Throws, naming `file`, if each mark could also separate thousands.
char choose_decimal_mark(std::span<const NumberedLine> lines, const Dialect& dialect, std::string_view file,
                         const DataOptions& options);

enum class LineKind { Data, Heading, Unclear };

/// What a line at the top of a file is. `fields` leaves out the label. `is_as_wide_as_data` counts it.
LineKind line_kind(std::span<const std::string> fields, bool is_as_wide_as_data);

}  // namespace tercel
