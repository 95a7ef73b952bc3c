#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/error.h"

namespace tercel {

class InputFile;

/// A byte offset into a model's text. Parts of a binary model have none.
using SourceLocation = std::optional<std::size_t>;

/// Where a model came from, for error messages, and for checks of its files.
struct Source {
  /// The path, or empty for bytes in memory.
  std::string name;
  /// Null unless the model was written as text.
  std::shared_ptr<const std::string> text;
  /// All that was read for it. Weights may lie in these, so whatever reads weights gives them to
  /// `read_in_place`.
  std::vector<std::shared_ptr<const InputFile>> files;
};

/// "file:line:column: message", then the line and a caret. Without a location, "file: message".
std::string located_message(const Source& source, SourceLocation location, std::string_view message);

/// An error that knows its place in the text, thrown by code that does not know the file.
class LocatedError : public Error {
 public:
  LocatedError(ErrorCode code, SourceLocation location, const std::string& message)
      : Error(code, message), location_(location) {}

  SourceLocation location() const { return location_; }

 private:
  SourceLocation location_;
};

/// Throws `error` again, naming `source` and, if `error` has one, the place in it.
[[noreturn]] void rethrow_in_source(const Source& source, const Error& error,
                                    std::optional<ErrorCode> new_code = std::nullopt);

}  // namespace tercel
