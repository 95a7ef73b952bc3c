// Joins the tables of a capture, none of which has a key: ids are reused, and one row may stand for many.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/function_ref.h"

namespace tercel {

enum class GeId { Stream, Task, Batch, Context, Model, Iteration };

struct GeRowIds {
  /// In the order of `GeId`.
  std::array<std::int64_t, 6> values = {};
  /// Orders the rows of one table. Two tables need not share a clock.
  std::optional<std::int64_t> time;
};

/// Some rows of a table, as positions in `ids`.
struct GeRows {
  std::span<const GeRowIds> ids;
  std::span<std::size_t> positions;
};

struct GeJoinKey {
  /// These must be equal.
  std::vector<GeId> required;
  /// These only choose among several descriptions.
  std::vector<GeId> deciding;
};

/// Gets some uses, and the descriptions that they may have: one, unless nothing tells which.
using GeMatchVisitor =
    FunctionRef<void(std::span<const std::size_t> descriptions, std::span<const std::size_t> uses)>;

/// Visits each row at most once, and reorders the positions. Where equal ids have as many descriptions as
/// uses, they are paired in the order of their times.
void join_ge_rows(GeRows descriptions, GeRows uses, const GeJoinKey& key, GeMatchVisitor visit);

}  // namespace tercel
