// One sample as a model takes it, and running a model on samples.
#pragma once

#include <map>
#include <optional>
#include <random>

#include "formats/dataset/data_set.h"
#include "graph/graph.h"
#include "tercel/session.h"

namespace tercel {

using NamedInputs = std::map<std::string, Value>;

struct Sample {
  /// Several only for a model with state.
  std::vector<NamedInputs> steps;
  /// The right answer, if the data has one.
  std::int64_t label = 0;
  std::vector<double> targets;
  RowPlace place;

  std::int64_t input_bytes() const;
};

/// `model`, with those of `values` that it lacks as further outputs.
ModelDef with_outputs(ModelDef model, std::span<const std::string> values);

/// A session that takes each sample from a fresh state.
class SampleRunner {
 public:
  SampleRunner(ModelDef model, const SessionOptions& options);

  const Session& session() const { return session_; }
  /// These two leave the state out.
  const std::vector<ValueSpec>& inputs() const { return stream_ ? stream_->inputs() : session_.inputs(); }
  const std::vector<ValueSpec>& outputs() const { return stream_ ? stream_->outputs() : session_.outputs(); }

  void restart();
  /// The named outputs, which must be tensors.
  std::vector<Tensor> step(const NamedInputs& inputs, const std::vector<std::string>& names);
  /// The same for each step.
  std::vector<std::vector<Tensor>> run(const Sample& sample, const std::vector<std::string>& names);

 private:
  bool has_state_;
  Session session_;
  std::optional<Stream> stream_;
};

/// Keeps a fair choice of up to `capacity` of the samples that it is offered, the same on every run.
class SampleReservoir {
 public:
  explicit SampleReservoir(std::int64_t capacity) : capacity_(capacity) {}

  /// Returns the place that the sample took, if any.
  std::optional<std::size_t> offer(const Sample& sample);
  const std::vector<Sample>& samples() const { return samples_; }

 private:
  std::int64_t capacity_;
  std::int64_t offered_ = 0;
  std::mt19937_64 generator_;
  std::vector<Sample> samples_;
};

}  // namespace tercel
