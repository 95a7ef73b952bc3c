#include "eval/class_order.h"

#include <algorithm>
#include <cmath>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "eval/assignment.h"

namespace tercel {
namespace {

/// For each class, the prediction that it should go with. A class moves only if that gains a row.
std::vector<int64_t> best_predictions(const Confusion& confusion, int64_t classes) {
  std::vector<std::vector<AssignmentGain>> gains(classes);
  for (int64_t i = 0; i < classes; ++i) gains[i].push_back({i, confusion.count(i, i) * (classes + 1) + 1});
  for (const auto& [cell, count] : confusion.cells()) {
    if (cell.first != cell.second) gains[cell.first].push_back({cell.second, count * (classes + 1)});
  }
  return best_assignment(gains);
}

/// Chernoff's bound on the negative logarithm of the chance of so many hits or more.
double surprise_of(double hits, double trials, double expected) {
  if (hits <= expected) return 0;
  const double misses = trials - hits;
  return hits * std::log(hits / expected) +
         (misses > 0 ? misses * std::log(misses / (trials - expected)) : 0);
}

/// Some classes that trade places, and the rows that they get predicted as each other or themselves.
struct ClassTrade {
  double rows = 0;
  double right_before = 0;
  double right_after = 0;
  /// What `right_after` would be if the predictions had nothing to do with the classes.
  double by_chance = 0;
  /// The logarithm of the number of such trades, of which the best was picked.
  double choices = 0;

  /// A model that mostly predicts one class gains from a trade too, but no more than by chance.
  bool is_clear() const {
    constexpr double kLeastRatio = 1.5;
    const double one_in_a_thousand = std::log(1000.0);
    const double contested = right_before + right_after;
    return right_after >= kLeastRatio * right_before &&
           surprise_of(right_after, contested, contested / 2) > one_in_a_thousand &&
           surprise_of(right_after, rows, by_chance) > one_in_a_thousand + choices;
  }
};

/// One for each cycle of the permutation `moved`, and a last one for all of them together.
std::vector<ClassTrade> class_trades(const Confusion& confusion, const std::vector<int64_t>& moved) {
  const int64_t classes = std::ssize(moved);
  std::vector<std::vector<int64_t>> cycles;
  std::vector<int64_t> cycle_of(classes, -1);
  for (int64_t first = 0; first < classes; ++first) {
    if (moved[first] == first || cycle_of[first] >= 0) continue;
    cycles.emplace_back();
    for (int64_t i = first; cycle_of[i] < 0; i = moved[i]) {
      cycle_of[i] = std::ssize(cycles) - 1;
      cycles.back().push_back(i);
    }
  }
  std::vector<double> actual(classes);
  std::vector<double> predicted(classes);
  for (const auto& [cell, count] : confusion.cells()) {
    if (cycle_of[cell.first] != cycle_of[cell.second]) continue;
    actual[cell.first] += static_cast<double>(count);
    predicted[cell.second] += static_cast<double>(count);
  }
  std::vector<ClassTrade> trades;
  ClassTrade all;
  int64_t unmoved = classes;
  for (const std::vector<int64_t>& cycle : cycles) {
    // A cycle is the same wherever it starts.
    ClassTrade& trade = trades.emplace_back(ClassTrade{.choices = -std::log(std::ssize(cycle))});
    for (const int64_t i : cycle) trade.rows += actual[i];
    int64_t others = classes;
    for (const int64_t i : cycle) {
      for (ClassTrade* sum : {&trade, &all}) {
        sum->right_before += static_cast<double>(confusion.count(i, i));
        sum->right_after += static_cast<double>(confusion.count(i, moved[i]));
        sum->by_chance += actual[i] * predicted[moved[i]] / std::max(trade.rows, 1.0);
      }
      trade.choices += std::log(others--);
      all.choices += std::log(unmoved--);
    }
    all.rows += trade.rows;
  }
  trades.push_back(all);
  return trades;
}

/// The option as a POSIX shell takes it, or a list if the option cannot spell some name.
std::string labels_option_text(const std::vector<std::string>& names) {
  const auto has_no_spelling = [](const std::string& name) {
    const auto is_barred = [](unsigned char c) { return c == ',' || c < ' '; };
    return name.starts_with(' ') || name.ends_with(' ') || std::any_of(name.begin(), name.end(), is_barred);
  };
  if (const auto name = std::find_if(names.begin(), names.end(), has_no_spelling); name != names.end()) {
    return fmt::format("'{}' (for --labels, put these on the lines of a file, as a list cannot spell {})",
                       join(names, "', '"), quoted_excerpt(*name));
  }
  const std::string list = join(names, ",");
  const auto is_plain = [](char c) {
    return is_ascii_letter_or_digit(c) || c == ',' || c == '_' || c == '-' || c == '.';
  };
  const std::string option = list.starts_with('-') ? "--labels=" : "--labels ";
  if (std::all_of(list.begin(), list.end(), is_plain)) return option + list;
  std::string quoted;
  for (const char c : list) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return fmt::format("{}'{}'", option, quoted);
}

}  // namespace

void check_class_order(const Confusion& confusion, const Labels& labels, int64_t rows) {
  const std::vector<int64_t> moved = best_predictions(confusion, labels.size());
  const std::vector<ClassTrade> trades = class_trades(confusion, moved);
  if (std::none_of(trades.begin(), trades.end(), [](const ClassTrade& trade) { return trade.is_clear(); }))
    return;
  std::vector<std::string> names(labels.size());
  int64_t correct = 0;
  for (int64_t i = 0; i < labels.size(); ++i) {
    names[moved[i]] = labels.names()[i];
    correct += confusion.count(i, moved[i]);
  }
  fail(ErrorCode::InvalidArgument,
       "the model has no labels, and its classes seem not to be in sorted order: that gets {} of {} rows "
       "right, "
       "but another order gets {}. Give the order that the model was trained with. The better one is\n  {}",
       confusion.correct(), rows, correct, labels_option_text(names));
}

}  // namespace tercel
