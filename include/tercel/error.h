#pragma once

#include <stdexcept>
#include <string>

#include "tercel/export.h"

namespace tercel {

enum class ErrorCode {
  InvalidArgument = 1,  ///< A wrong name, type, shape, index or value from the caller.
  InvalidModel = 2,     ///< A file or graph that breaks the rules of its format.
  Unsupported = 3,      ///< Valid, but not something that Tercel can do.
  Io = 4,               ///< A file that cannot be read or written.
  Internal = 5,         ///< A fault in Tercel.
  Cancelled = 6,        ///< A run that was told to stop, or that reached its time limit.
  LimitExceeded = 7,    ///< More memory than the budget allows, or than there is.
};

/// The one exception that Tercel throws, apart from `std::bad_alloc`.
class TERCEL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tercel
