#pragma once

#include <string>

#include "codegen/interface.h"
#include "tercel/model.h"

namespace tercel {

/// "net_self_test", a function without arguments that returns 0 if the test passes.
std::string self_test_function(const CInterface& names);

/// NAME_test.c: seeded inputs, the runtime's outputs for them, and the code that compares.
std::string c_self_test(const Model& model, const Firmware& firmware, const CInterface& names);

}  // namespace tercel
