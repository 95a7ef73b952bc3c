// Standard output for results, and standard error for all else.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "jobs/remarks.h"

namespace tercel {

enum class Style { Plain, Bold, Dim, Red, Yellow };

/// Call it first. It makes a closed pipe an error rather than a signal, and sets up UTF-8.
void prepare_console();

/// These throw if standard output cannot be written. Text from a file must pass through `printable` first.
void print(std::string_view text);
void print_line(std::string_view text = "");
void flush_output();

/// These two make the text printable themselves. A heading follows an empty line, unless it comes first.
void print_heading(std::string_view text, Style style = Style::Bold);
/// Breaks between words to fit the terminal, and indents the later lines a little further.
void print_wrapped(std::string_view text, std::size_t indent);

/// For standard error. The message may be several lines, and is made printable.
void report_note(std::string_view message);
void report_warning(std::string_view message);
void report_error(std::string_view message);
inline Remarks console_remarks() { return {report_note, report_warning}; }

/// `text` in `style` if standard output is a terminal that wants colour, and otherwise as it is.
std::string styled(std::string_view text, Style style);

/// The columns of the terminal, or more than any line needs if standard output is not one.
std::size_t output_width();

}  // namespace tercel
