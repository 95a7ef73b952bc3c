#pragma once

#include <string>

#include "tercel/tercel.h"

namespace tercel {

/// The bytes from which the constructors of Java's `Session` and `Profile` read their fields, in order.
std::string java_record_of(const tercel_info& info);
std::string java_record_of(const tercel_profile& profile);

}  // namespace tercel
