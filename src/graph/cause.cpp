#include "graph/cause.h"

#include <fmt/format.h>

#include <algorithm>

namespace tercel {

void merge_causes(Causes& causes, const Causes& more) {
  constexpr std::size_t kMostCauses = 16;
  for (const Cause& cause : more) {
    if (causes.size() == kMostCauses) return;
    // The many inputs of a decoder's cache share their names, and must leave room for other dimensions.
    const bool name_suffices = causes.size() >= kMostCauses / 2 && !cause.dimension.empty();
    const auto covers = [&](const Cause& listed) {
      return name_suffices ? listed.dimension == cause.dimension : listed == cause;
    };
    if (std::none_of(causes.begin(), causes.end(), covers)) causes.push_back(cause);
  }
}

std::string describe(const Cause& cause) {
  if (cause.kind == Cause::Kind::Data) return fmt::format("the data that reaches {}", cause.subject);
  if (cause.kind == Cause::Kind::InputRank)
    return fmt::format("input '{}', which declares no shape", cause.subject);
  const std::string name = cause.dimension.empty() ? "" : fmt::format(" ({})", cause.dimension);
  return fmt::format("input '{}' axis {}{}", cause.subject, cause.axis, name);
}

}  // namespace tercel
