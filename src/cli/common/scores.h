// The result of `eval`, as text and as JSON.
#pragma once

#include "eval/evaluate.h"

namespace tercel {

void print_evaluation(const Evaluation& result, const DataSet& data);
void write_evaluation(const Evaluation& result, const DataSet& data);

}  // namespace tercel
