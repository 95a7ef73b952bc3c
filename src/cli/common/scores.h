// The result of `eval` as text.
#pragma once

#include "eval/evaluate.h"

namespace tercel {

void print_evaluation(const Evaluation& result, const DataSet& data);

}  // namespace tercel
