#pragma once

#include "eval/metrics.h"

namespace tercel {

/// For classes whose order was guessed. Throws, with the `--labels` that gives it, if another order of them
/// scores clearly better. `rows` were scored.
void check_class_order(const Confusion& confusion, const Labels& labels, std::int64_t rows);

}  // namespace tercel
