#pragma once

#include "profile/report.h"

namespace tercel {

/// Fills `model`, and the `nodes` and `cause` of the operators. Throws for an invalid graph, but not for an
/// unsupported one.
void join_model(ProfileReport& report, const ModelDef& model);

}  // namespace tercel
