#pragma once

#include <string>

#include "codegen/interface.h"
#include "codegen/self_test_case.h"

namespace tercel {

/// "net_self_test", a function without arguments that returns 0 if the test passes.
std::string self_test_function(const CInterface& names);

/// NAME_test.c: the case, and the code that compares.
std::string c_self_test(const SelfTestCase& test, const Firmware& firmware, const CInterface& names);

}  // namespace tercel
