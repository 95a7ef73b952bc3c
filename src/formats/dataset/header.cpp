#include "formats/dataset/header.h"

#include <algorithm>
#include <set>

namespace tercel {
namespace {

std::vector<std::string> heading_fields(std::string_view line, Dialect dialect, RowFields rows) {
  // NumPy saves a header as a comment.
  if (line.starts_with("# ")) line.remove_prefix(2);
  std::vector<std::string> names = split_fields(line, dialect).texts;
  if (!dialect.has_gap || names.size() == rows.count || names.size() == rows.gap) return names;
  // Names may have spaces of their own, and then only the last one before the targets is the gap.
  dialect.has_gap = false;
  names = split_fields(line, dialect).texts;
  if (names.size() + 1 != rows.count) return names;
  std::string& joined = names[rows.gap - 1];
  const std::size_t space = joined.find_last_of(" \t");
  if (space == std::string::npos) return {};
  joined.erase(space);
  names.resize(rows.gap);
  return names;
}

TableColumns nameless_columns(std::size_t count, RowFields rows, const AnswerColumns& answers) {
  TableColumns table{.count = count};
  for (std::size_t column = 0; column < (rows.gap > 0 ? rows.gap : count); ++column) {
    const auto is_this = [&](std::int64_t index) { return (index < 0 ? count + index : index) == column; };
    if (std::none_of(answers.indices.begin(), answers.indices.end(), is_this))
      table.features.push_back(column);
  }
  return table;
}

}  // namespace

TableColumns find_header(std::span<const NumberedLine> headings, const Dialect& dialect, RowFields rows,
                         const AnswerColumns& answers, std::span<const std::string> wanted) {
  const TableColumns nameless = nameless_columns(rows.count, rows, answers);
  TableColumns best = nameless;
  std::pair<std::size_t, std::size_t> best_merit;
  for (const NumberedLine& line : headings) {
    std::vector<std::string> names = heading_fields(line.text, dialect, rows);
    const std::size_t named = count_named(names, wanted);
    // An answer at the end needs no name, and rows leave out the empty cells at their end.
    const bool lacks_only_answers = !nameless.features.empty() &&
                                    names.size() == nameless.features.back() + 1 &&
                                    (rows.gap > 0 || names.size() == wanted.size());
    const bool has_empty_cells =
        names.size() > rows.count && rows.gap == 0 && named > 0 && named == wanted.size();
    if (names.size() != rows.count && !lacks_only_answers && !has_empty_cells) continue;
    const std::pair merit(named, std::set(names.begin(), names.end()).size());
    if (merit < best_merit) continue;
    best_merit = merit;
    names.resize(std::max(names.size(), rows.count));
    best = nameless_columns(names.size(), rows, answers);
    best.names = std::move(names);
  }
  return best;
}

}  // namespace tercel
