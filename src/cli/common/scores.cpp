#include "cli/common/scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/table.h"
#include "jobs/scoring.h"

namespace tercel {
namespace {

void print_overall_figures(const Evaluation& result) {
  print_heading(fmt::format("Result ({})", to_string(result.mode)));
  Table table({{}, {}});
  table.add_row({"samples", grouped_number(result.counts.rows)});
  if (result.counts.skipped > 0) table.add_row({"skipped", grouped_number(result.counts.skipped)});
  if (result.mode == DataMode::Regression) {
    table.add_row({"MAE", fmt::format("{:.6g}", result.errors.mae())});
    table.add_row({"RMSE", fmt::format("{:.6g}", result.errors.rmse())});
    table.add_row({"R²", fmt::format("{:.6g}", result.errors.r2())});
  } else {
    // Only a perfect result may round to 100%.
    const double percent = 100 * accuracy_of(result);
    table.add_row({"correct", grouped_number(result.confusion.correct())});
    table.add_row({"accuracy", fmt::format("{:.2f}%", percent < 100 ? std::min(percent, 99.99) : percent)});
  }
  table.print();
}

void print_classes(const Evaluation& result) {
  print_heading("Classes");
  Table table({{"label"},
               number_column("samples"),
               number_column("precision"),
               number_column("recall"),
               number_column("F1")});
  // A folder seldom has all of ImageNet's classes.
  constexpr std::int64_t kMostListed = 40;
  for (std::int64_t i = 0; i < result.labels.size(); ++i) {
    const ClassFigures figures = result.confusion.figures(i);
    if (figures.samples == 0 && result.labels.size() > kMostListed) continue;
    table.add_row({result.labels.names()[i], grouped_number(figures.samples),
                   fmt::format("{:.3f}", figures.precision), fmt::format("{:.3f}", figures.recall),
                   fmt::format("{:.3f}", figures.f1)});
  }
  table.print();
}

/// Returns false, having printed nothing, if the matrix is too wide. `numbered` heads the columns with the
/// classes' indices, which take less room than their names.
bool print_matrix(const Evaluation& result, bool numbered) {
  constexpr std::size_t kWidest = 120;
  constexpr std::size_t kLongestName = 24;
  const std::int64_t classes = result.labels.size();
  std::vector<Table::Column> columns(1);
  std::vector<std::string> names;
  std::size_t names_width = 0;
  std::size_t width = 2;
  for (std::int64_t i = 0; i < classes && width <= kWidest; ++i) {
    const std::string name = shortened(printable(result.labels.names()[i]), kLongestName);
    names.push_back(numbered ? fmt::format("{:>2} {}", i, name) : name);
    names_width = std::max(names_width, display_width(names.back()));
    columns.push_back(number_column(numbered ? std::to_string(i) : name));
    std::int64_t largest = 0;
    for (std::int64_t row = 0; row < classes; ++row)
      largest = std::max(largest, result.confusion.count(row, i));
    width += 2 + std::max(display_width(columns.back().title), std::to_string(largest).size());
  }
  if (names_width + width > std::min(output_width(), kWidest)) return false;

  print_heading("Confusion (a row for each right label, a column for each prediction)");
  Table table(std::move(columns));
  for (std::int64_t row = 0; row < classes; ++row) {
    std::vector<std::string> cells{names[row]};
    for (std::int64_t column = 0; column < classes; ++column) {
      const std::int64_t count = result.confusion.count(row, column);
      cells.push_back(count == 0 ? "." : std::to_string(count));
    }
    table.add_row(std::move(cells));
  }
  table.print();
  return true;
}

void print_commonest_confusions(const Evaluation& result) {
  constexpr std::size_t kShown = 20;
  std::vector<std::pair<Confusion::Cells::key_type, std::int64_t>> cells;
  for (const auto& [classes, count] : result.confusion.cells()) {
    if (classes.first != classes.second) cells.emplace_back(classes, count);
  }
  if (cells.empty()) return;
  std::stable_sort(cells.begin(), cells.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  cells.resize(std::min(cells.size(), kShown));
  print_heading("Commonest confusions (--json gives the whole matrix)");
  Table table({{"expected"}, {"predicted"}, number_column("samples")});
  const std::vector<std::string>& names = result.labels.names();
  for (const auto& [classes, count] : cells) {
    table.add_row({names[classes.first], names[classes.second], grouped_number(count)});
  }
  table.print();
}

void print_worst_rows(const Evaluation& result, const DataSet& data) {
  if (result.worst.rows().empty()) return;
  print_heading("Worst rows");
  const bool has_targets = result.mode == DataMode::Regression;
  const auto kind = has_targets ? Table::Column::Kind::Number : Table::Column::Kind::Text;
  Table table(
      {{"row"}, {"expected", kind}, {"predicted", kind}, number_column(has_targets ? "error" : "score")});
  const auto value_text = [&](double value) {
    return has_targets || std::isnan(value) ? fmt::format("{:.6g}", value) : name_of_class(result, value);
  };
  for (const MissedRow& miss : result.worst.rows()) {
    const std::string score = miss.score ? fmt::format("{:.3f}", *miss.score) : "";
    table.add_row({data.place_text(miss.place), value_text(miss.expected), value_text(miss.predicted),
                   has_targets ? fmt::format("{:+.4g}", miss.predicted - miss.expected) : score});
  }
  table.print();
}

}  // namespace

void print_evaluation(const Evaluation& result, const DataSet& data) {
  print_overall_figures(result);
  if (result.mode != DataMode::Regression) {
    print_classes(result);
    if (!print_matrix(result, /*numbered=*/false) && !print_matrix(result, /*numbered=*/true)) {
      print_commonest_confusions(result);
    }
  }
  print_worst_rows(result, data);
}

}  // namespace tercel
