// One pass over the files of a data set.
#pragma once

#include "formats/dataset/data_set.h"
#include "formats/dataset/picture_samples.h"
#include "formats/dataset/row_length.h"
#include "formats/dataset/windows.h"

namespace tercel {

class SoundReader;

/// All that it is given must outlive it.
class DataReading {
 public:
  using Visit = FunctionRef<void(const Row&, double progress)>;

  DataReading(const DataSet& data, const RowRules& rules, Visit visit);

  /// In the order of the files.
  void read_file(std::size_t index);
  /// Throws if no row was good.
  ReadCounts finish() const;

 private:
  void read_records(const DataFile& file);
  void check_header(const DataFile& file, const FeatureHeader& header);
  void take_record(const Record& record, std::int64_t line);
  void take_answer(const Record& record);
  void watch_unused_answer(const Record& record);

  void take_picture();
  void take_sound(const DataFile& file);
  void check_rate(const DataFile& file, std::int64_t rate);
  void read_samples(SoundReader& sound, std::int64_t frames);
  void settle_shape(std::span<const std::int64_t> open_sizes);

  void add_reading(std::span<const double> reading, std::int64_t line);
  void end_recording();
  void give_piece(const RecordingPiece& piece);
  void give_row();
  void pass_over(const BadRow& bad, std::int64_t line);

  const DataSet& data_;
  const SampleForm& form_;
  DataOptions options_;
  const RowRules& rules_;
  Visit visit_;
  RowLength length_;
  std::int64_t targets_;
  std::optional<WindowCutter> cutter_;
  std::optional<PictureQueue> pictures_;

  Row row_;
  /// These two serve if the rules have no mode.
  std::string last_answer_;
  bool has_fractional_answers_ = false;
  Shape shape_;
  std::vector<double> samples_;
  std::vector<double> laid_out_;
  double progress_ = 0;
  ReadCounts counts_;
  std::string first_bad_;
  /// The first row of another length, and how many there were.
  std::string first_misfit_;
  std::int64_t misfits_ = 0;
  /// The files that have given a note.
  std::int64_t noted_files_ = 0;
  const DataFile* rearranged_ = nullptr;
  const DataFile* headless_ = nullptr;
  /// The first sound, and its rate.
  const DataFile* first_sound_ = nullptr;
  std::int64_t first_rate_ = 0;
};

}  // namespace tercel
