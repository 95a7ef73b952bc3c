// Where the elements of a value come from, through nodes that only move them.
#pragma once

#include <optional>
#include <vector>

#include "optimize/rewriter.h"

namespace tercel {

/// Places among a tensor's elements. -1 stands for a zero of padding.
using Places = std::vector<int32_t>;

/// No larger tensor is followed.
inline constexpr int64_t kMostPlaces = int64_t{1} << 24;

/// 0, 1, 2 and so on.
Places all_places(int64_t count);

/// The number of elements, if `name` is a float32 tensor that is small enough to follow.
std::optional<int64_t> traceable_size(const std::string& name, const Rewriter& rewriter);

/// True if the node copies elements of input 0, or zeros, to places that are known now.
bool moves_elements(const Node& node, const Rewriter& rewriter);

/// Turns places in the output of such a node into places in its input. False if that cannot be worked out.
bool trace_back(const Node& node, const Rewriter& rewriter, Places& places);

}  // namespace tercel
