#pragma once

#include "runtime/program.h"

namespace tercel {

/// Numbers the steps of a program and of its branches, and notes where each slot is read for the last time.
void order_steps(Program& program);

}  // namespace tercel
