#include "profile/join/node_names.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/ascii.h"
#include "profile/totals/ascend_names.h"

namespace tercel {
namespace {

uint64_t trie_edge(uint32_t state, char letter) {
  return uint64_t{state} << 8 | static_cast<unsigned char>(letter);
}

/// The length of a word that the compiler added at the start of `text`, or 0.
size_t added_word_length(std::string_view text) {
  for (const char* word : {"_ascend_mbatch_batch_", "_pass."}) {
    if (const size_t length = numbered_length(text, word)) return length;
  }
  const size_t length = numbered_length(text, "function_graph_");
  return length > 0 && text.substr(length).starts_with('/') ? length + 1 : inserted_length(text);
}

/// The length of the "_Conv2D_32" that ends the name of a node's expansion, or 0.
size_t expansion_suffix_length(std::string_view text) {
  constexpr size_t kLongestType = 64;
  if (text.size() < 2 || text[0] != '_' || !is_ascii_letter(text[1])) return 0;
  const size_t type_end = text.substr(0, kLongestType).find('_', 1);
  return type_end == std::string::npos ? 0 : numbered_length(text, text.substr(0, type_end + 1));
}

/// How a position in a name was reached.
struct NamePiece {
  size_t start = 0;
  std::optional<uint32_t> node;
};

std::vector<uint32_t> nodes_of_pieces(const std::map<size_t, NamePiece>& pieces, size_t end) {
  std::vector<uint32_t> nodes;
  while (end > 0) {
    const NamePiece& piece = pieces.at(end);
    if (piece.node) nodes.push_back(*piece.node);
    end = piece.start;
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

}  // namespace

void NodeNames::add(std::string_view name, uint32_t node) {
  if (name.empty()) return;
  uint32_t state = 0;
  for (const char letter : name) {
    const auto [edge, is_new] = edges_.try_emplace(trie_edge(state, letter), node_of_state_.size());
    if (is_new) node_of_state_.push_back(kNone);
    state = edge->second;
  }
  node_of_state_[state] = std::min(node_of_state_[state], node);
}

uint32_t NodeNames::next(uint32_t state, char letter) const {
  const auto edge = edges_.find(trie_edge(state, letter));
  return edge == edges_.end() ? kNone : edge->second;
}

std::optional<uint32_t> NodeNames::exactly(std::string_view name) const {
  uint32_t state = 0;
  for (const char letter : name) {
    state = next(state, letter);
    if (state == kNone) return std::nullopt;
  }
  return node_of_state_[state] == kNone ? std::nullopt : std::optional(node_of_state_[state]);
}

std::vector<uint32_t> NodeNames::within(std::string_view name) const {
  if (const std::optional<uint32_t> node = exactly(name)) return {*node};
  // By the position where each ends. The first to get there is the longest.
  std::map<size_t, NamePiece> pieces{{0, {}}};
  // Names such as "a", "aa" and "aaa" would make the search quadratic.
  int64_t steps_left = 16 * std::ssize(name);
  for (auto reached = pieces.begin(); reached != pieces.end() && steps_left > 0; ++reached) {
    const size_t start = reached->first;
    if (start == name.size()) return nodes_of_pieces(pieces, start);
    // Digits continue the name before them.
    if (start > 0 && is_ascii_digit(name[start])) continue;
    if (const size_t length = added_word_length(name.substr(start))) pieces.insert({start + length, {start}});

    const bool is_expanded = name.substr(start).starts_with(kExpandedPrefix);
    uint32_t state = 0;
    for (size_t end = start + (is_expanded ? kExpandedPrefix.size() : 0); end < name.size(); --steps_left) {
      state = next(state, name[end++]);
      if (state == kNone) break;
      if (node_of_state_[state] == kNone) continue;
      const size_t suffix = is_expanded ? expansion_suffix_length(name.substr(end)) : 0;
      pieces.insert({end + suffix, {start, node_of_state_[state]}});
    }
  }
  return {};
}

}  // namespace tercel
