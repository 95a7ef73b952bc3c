#include "profile/text_pool.h"

#include <utility>

namespace tercel {

TextPool::Slot& TextPool::slot_of(std::uint32_t hash, std::optional<std::string_view> text) {
  for (std::size_t probe = hash;; ++probe) {
    Slot& slot = slots_[probe & (slots_.size() - 1)];
    if (slot.id == TextId::Unknown || (slot.hash == hash && (*this)[slot.id] == text)) return slot;
  }
}

TextId TextPool::add(std::string_view text) {
  if (2 * texts_.size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.id != TextId::Unknown) slot_of(old.hash, std::nullopt) = old;
    }
  }
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  Slot& slot = slot_of(hash, text);
  if (slot.id == TextId::Unknown) {
    texts_.emplace_back(text);
    slot = {hash, static_cast<TextId>(texts_.size() - 1)};
  }
  return slot.id;
}

}  // namespace tercel
