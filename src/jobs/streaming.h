// What `convert --stream` does.
#pragma once

#include <string>

#include "jobs/remarks.h"
#include "streaming/stream_model.h"
#include "tercel/model.h"

namespace tercel {

struct StreamRequest {
  /// An index, or the name of a dimension.
  std::string axis;
  std::int64_t samples = 1;
};

inline constexpr std::int64_t kMostSamplesInStep = std::int64_t{1} << 24;

struct Streamed {
  Model model;
  std::vector<StreamedOutput> outputs;
};

/// An open batch becomes 1, and any other open size is an error.
Streamed streamed(const Model& model, const StreamRequest& request, const Remarks& remarks);

/// "output 'y' gives 2 frames a step, with a delay of 3 frames (6 samples)"
std::string delay_text(const StreamedOutput& output, std::int64_t samples);

}  // namespace tercel
