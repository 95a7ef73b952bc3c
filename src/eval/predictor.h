#pragma once

#include <string>

#include "eval/output_meaning.h"
#include "eval/row_feed.h"
#include "formats/dataset/data_set.h"
#include "tercel/session.h"

namespace tercel {

/// How rows fill the session's inputs. With state, each row is a recording, which may take several steps.
std::vector<RowInput> inputs_for_rows(const ModelDef& model, const Analysis& analysis,
                                      const Session& session);
/// Looks at the start of `data` for the sizes that `inputs` leave open.
RowFeed feed_for_data(std::span<const RowInput> inputs, const DataSet& data);
/// `recording` has one input.
std::vector<std::map<std::string, Value>> steps_of(const std::map<std::string, Value>& recording,
                                                   StepSize step);

/// A model, seen as a function from rows to rows of its first output.
class BatchPredictor {
 public:
  /// Looks at the start of `data`, and tries the model once. `session` must outlive the predictor.
  BatchPredictor(const Session& session, std::span<const RowInput> inputs, OutputMeaning meaning,
                 const DataSet& data);

  const RowFeed& feed() const { return feed_; }
  const std::string& output_name() const { return session_->outputs().front().name; }
  DataType output_type() const { return output_type_; }
  const OutputMeaning& meaning() const { return meaning_; }
  /// The values that the model gives for a row.
  std::int64_t width() const { return width_; }
  /// Whether that is one index, integer or name, as from an ArgMax.
  bool gives_class() const { return gives_class_; }
  bool gives_one_score() const { return width_ == 1 && !gives_class_; }
  /// How many classes it tells apart, or 0 if it gives a class without showing that.
  std::int64_t classes() const;
  /// The rows of one run. They do not depend on the threads, and so neither does any rounding.
  std::int64_t batch() const { return batch_; }

  /// [rows, `width()`], as doubles or strings.
  Tensor predict(RowFeed::Rows rows) const;

  /// As in `Row`.
  struct StepRole {
    bool starts_recording = false;
    bool is_scored = false;
  };
  /// The same for the scored ones of `rows`, which are the next steps of `stream`.
  Tensor predict_steps(const RowFeed::Rows& rows, std::span<const StepRole> roles, Stream& stream) const;
  Stream new_stream() const { return session_->stream(); }

 private:
  Tensor run(const RowFeed::Rows& rows, std::int64_t first, std::int64_t count) const;
  Tensor checked_output(const Value& result, std::int64_t count) const;
  Tensor empty_results(std::int64_t count) const;
  void keep_results(const Tensor& output, std::int64_t first, std::int64_t count, Tensor& results) const;
  Value last_step_of(const std::map<std::string, Value>& recording) const;

  const Session* session_;
  std::optional<StepSize> step_;
  RowFeed feed_;
  OutputMeaning meaning_;
  std::int64_t batch_ = 1;
  std::int64_t width_ = 0;
  bool gives_class_ = false;
  DataType output_type_ = DataType::Undefined;
};

}  // namespace tercel
