// Which line above the rows of a text file names their columns.
#pragma once

#include "formats/dataset/columns.h"
#include "formats/dataset/dialect.h"
#include "formats/dataset/row_parser.h"

namespace tercel {

/// What most of a file's first rows look like.
struct RowFields {
  std::size_t count = 0;
  /// The first of the targets that follow whitespace, if the dialect has those.
  std::size_t gap = 0;
};

/// `headings` may have titles and a line of units too. Of those that fit the rows, the header is the one with
/// most of the `wanted` names, then the one with most distinct names, and then the last.
TableColumns find_header(std::span<const NumberedLine> headings, const Dialect& dialect, RowFields rows,
                         const AnswerColumns& answers, std::span<const std::string> wanted);

}  // namespace tercel
