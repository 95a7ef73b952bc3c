#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tercel {

/// A text in a `TextPool`. Equal texts have equal ids.
enum class TextId : std::uint32_t { Unknown = 0 };

/// Keeps each text once, since a million tasks have a few thousand names and shapes among them.
class TextPool {
 public:
  TextPool() : texts_(1) {}
  TextPool(TextPool&&) = default;
  TextPool& operator=(TextPool&&) = default;

  /// Even the empty text is known: it is the shape of a scalar.
  TextId add(std::string_view text);
  /// Empty for `Unknown`. The bytes are a file's, so they need not be UTF-8.
  std::string_view operator[](TextId id) const { return texts_[static_cast<std::size_t>(id)]; }
  /// All ids are below this.
  std::size_t size() const { return texts_.size(); }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, TextId> ids_;
};

}  // namespace tercel
