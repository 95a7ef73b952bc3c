// Holds the rows of a data set to one length, and says what to do about those of another.
#pragma once

#include "formats/dataset/data_set.h"

namespace tercel {

class WrongLength : public BadRow {
 public:
  using BadRow::BadRow;
};

/// All that it is given must outlive it.
class RowLength {
 public:
  RowLength(const DataSet& data, const RowRules& rules);

  void start_file(const RecordSource& source);

  /// Cut or padded if `maxlen` is set. It is valid until the next call. Throws `WrongLength`.
  std::span<const double> fitted(std::span<const double> features) {
    return std::ssize(features) == length_ ? features : refitted(features);
  }

  /// The frames that a whole sound is to be cut or padded to. Throws `BadRow`.
  std::int64_t frames_for_sound(std::int64_t frames) const;

 private:
  std::span<const double> refitted(std::span<const double> features);
  std::string advice_on(std::int64_t count) const;
  std::string advice_on_log(std::int64_t count) const;

  const DataSet& data_;
  const DataOptions& options_;
  const RowRules& rules_;
  /// 0 until a row settles it.
  std::int64_t length_;
  /// These two are of the file that is being read.
  std::int64_t usual_ = 0;
  std::vector<std::string> header_;
  std::vector<double> padded_;
};

/// Asks for `wanted` of a log's columns, and names them if `header` shows which one is the time.
std::string advice_on_sensors(std::span<const std::string> header, std::int64_t wanted);

}  // namespace tercel
