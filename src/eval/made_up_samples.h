#pragma once

#include "eval/sample.h"

namespace tercel {

/// Varied samples for a model that comes without data, the same on every call. Floats follow any stored
/// normalisation, tokens come from the whole vocabulary, and a sequence of open length has 32. Throws if the
/// model takes nothing that can be made up.
std::vector<Sample> make_up_samples(const ModelDef& model, SampleRunner& runner, std::int64_t count);

}  // namespace tercel
