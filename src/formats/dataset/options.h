// What all the readers of data sets share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/excerpt.h"

namespace tercel {

enum class DataMode { Categorical, Binary, Regression };

std::string_view to_string(DataMode mode);
std::optional<DataMode> data_mode_named(std::string_view name);

/// The columns that make a row's features, in their order.
struct WantedFeatures {
  /// Only the option may give indices, and only the option's names need a header in each file.
  enum class Origin { Option, Model, File };

  /// If there are none, all but the answer are features, in the order of most files.
  std::vector<std::string> names;
  Origin origin = Origin::Option;
  /// The file that has these names, for that origin.
  std::string file;
};

struct DataOptions {
  using Listener = std::function<void(const std::string& message)>;

  /// The label's column, or the targets' columns: header names, or indices from 0 or back from -1.
  std::vector<std::string> columns;
  WantedFeatures features;
  /// Cuts longer rows at the end, and pads shorter ones with zeros. 0 leaves them as they are.
  std::int64_t maxlen = 0;
  bool pads_at_end = false;
  /// The readings in a window of a log or a sound, and from the start of one window to the next. Without a
  /// window, a line or a sound is a sample. Without a hop, the windows lie side by side.
  std::int64_t window = 0;
  std::int64_t hop = 0;
  /// A byte-order mark overrules it.
  std::string encoding = "utf-8";
  /// '.' or ','. With 0, each file must show which.
  char decimal_mark = 0;
  /// The lines above the data. If absent, they must show that they are not data.
  std::optional<std::int64_t> header_lines;

  /// Hears of all that is left out, other than bad rows.
  Listener on_note = [](const std::string&) {};
  /// If set, it hears of each bad row, and reading goes on.
  Listener on_bad_row;

  /// Whether the user can set these options, so that a message may name the flag that helps.
  bool has_flags = false;
  std::string advice(std::string_view text) const { return has_flags ? std::string(text) : ""; }
  /// The same, without the listener for notes.
  DataOptions quiet() const;
};

/// A sample as its file has it. It is valid until the next is read.
struct Record {
  std::span<const double> features;
  /// The right answer is text or numbers. It is neither if the file's name is the label.
  std::string_view label;
  std::span<const double> targets;
  /// That of the features. Empty for text.
  std::span<const std::int64_t> shape;
};

/// In place of a line, for what concerns a whole file.
inline constexpr std::int64_t kNoLine = -1;

/// Says what is wrong with one row. `DataSet` adds the file and the line.
class BadRow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The first few of `names`, in quotes.
std::string quoted_names(std::span<const std::string> names);

}  // namespace tercel
