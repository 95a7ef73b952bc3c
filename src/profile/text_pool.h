#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

/// A text in a `TextPool`. Equal texts have equal ids.
enum class TextId : std::uint32_t { Unknown = 0 };

/// Keeps each text once, since a million tasks have a few thousand names and shapes among them.
class TextPool {
 public:
  /// Even the empty text is known: it is the shape of a scalar.
  TextId add(std::string_view text);
  /// Empty for `Unknown`. The bytes are a file's, so they need not be UTF-8.
  std::string_view operator[](TextId id) const { return texts_[static_cast<std::size_t>(id)]; }
  /// All ids are below this.
  std::size_t size() const { return texts_.size(); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    TextId id = TextId::Unknown;
  };

  /// The one that holds `text`, or else the free one where it belongs. Without a text, always a free one.
  Slot& slot_of(std::uint32_t hash, std::optional<std::string_view> text);

  std::deque<std::string> texts_ = std::deque<std::string>(1);
  /// An open hash table, at most half full. For a million names, a standard map takes seconds.
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace tercel
