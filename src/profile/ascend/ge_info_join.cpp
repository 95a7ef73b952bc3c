#include "profile/ascend/ge_info_join.h"

#include <algorithm>
#include <utility>

namespace tercel {
namespace {

std::int64_t ge_id_at(const GeRows& rows, std::size_t position, GeId id) {
  return rows.ids[position].values[static_cast<std::size_t>(id)];
}

/// By an id, or else by time. Ties are in the order of the file.
void sort_ge_rows(const GeRows& rows, std::optional<GeId> id) {
  const auto rank = [&](std::size_t position) {
    return std::pair(id ? ge_id_at(rows, position, *id) : *rows.ids[position].time, position);
  };
  std::sort(rows.positions.begin(), rows.positions.end(),
            [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
}

/// `rows` must be sorted by `id`.
GeRows ge_rows_with(const GeRows& rows, GeId id, std::int64_t value) {
  const auto first = std::partition_point(rows.positions.begin(), rows.positions.end(),
                                          [&](std::size_t row) { return ge_id_at(rows, row, id) < value; });
  const auto last = std::partition_point(first, rows.positions.end(),
                                         [&](std::size_t row) { return ge_id_at(rows, row, id) == value; });
  return {rows.ids, {first, last}};
}

bool ge_rows_have_times(const GeRows& rows) {
  return std::all_of(rows.positions.begin(), rows.positions.end(),
                     [&](std::size_t row) { return rows.ids[row].time.has_value(); });
}

void pair_ge_rows(const GeRows& descriptions, const GeRows& uses, GeMatchVisitor visit) {
  if (descriptions.positions.size() != uses.positions.size() || !ge_rows_have_times(descriptions) ||
      !ge_rows_have_times(uses)) {
    return visit(descriptions.positions, uses.positions);
  }
  sort_ge_rows(descriptions, std::nullopt);
  sort_ge_rows(uses, std::nullopt);
  for (std::size_t i = 0; i < uses.positions.size(); ++i) {
    visit(descriptions.positions.subspan(i, 1), uses.positions.subspan(i, 1));
  }
}

/// The rows agree on the first `depth` ids of the key, and are split by the next.
void join_ge_rows_from(std::size_t depth, const GeRows& descriptions, GeRows uses, const GeJoinKey& key,
                       GeMatchVisitor visit) {
  if (descriptions.positions.empty()) return;
  if (depth == key.required.size() + key.deciding.size()) return pair_ge_rows(descriptions, uses, visit);
  const bool is_required = depth < key.required.size();
  const GeId id = is_required ? key.required[depth] : key.deciding[depth - key.required.size()];
  sort_ge_rows(descriptions, id);
  sort_ge_rows(uses, id);
  const auto is_described = [&](std::size_t use) {
    return !ge_rows_with(descriptions, id, ge_id_at(uses, use, id)).positions.empty();
  };
  if (!is_required && !std::all_of(uses.positions.begin(), uses.positions.end(), is_described)) {
    return join_ge_rows_from(depth + 1, descriptions, uses, key, visit);
  }
  while (!uses.positions.empty()) {
    const std::int64_t value = ge_id_at(uses, uses.positions.front(), id);
    const GeRows group = ge_rows_with(uses, id, value);
    uses.positions = uses.positions.subspan(group.positions.size());
    join_ge_rows_from(depth + 1, ge_rows_with(descriptions, id, value), group, key, visit);
  }
}

}  // namespace

void join_ge_rows(GeRows descriptions, GeRows uses, const GeJoinKey& key, GeMatchVisitor visit) {
  join_ge_rows_from(0, descriptions, uses, key, visit);
}

}  // namespace tercel
