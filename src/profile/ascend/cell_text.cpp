#include "profile/ascend/cell_text.h"

#include <algorithm>
#include <string>

namespace tercel {
namespace {

bool cell_has_value(CellText cell) { return cell && !cell->empty() && *cell != "N/A"; }

/// The unified databases spell a missing list "NULL".
bool cell_has_list(CellText cell) { return cell_has_value(cell) && *cell != "NULL"; }

TextId add_without_prefixes(std::string_view list, std::string_view prefix, TextPool& texts) {
  if (list.find(prefix) == std::string_view::npos) return texts.add(list);
  std::string plain;
  while (!list.empty()) {
    if (list.starts_with(prefix)) list.remove_prefix(prefix.size());
    const std::string_view item = list.substr(0, std::min(list.find(';'), list.size()) + 1);
    plain += item;
    list.remove_prefix(item.size());
  }
  return texts.add(plain);
}

std::string_view without_shape_quotes(std::string_view shapes) {
  const bool is_quoted = shapes.size() >= 2 && shapes.starts_with('"') && shapes.ends_with('"');
  return is_quoted ? shapes.substr(1, shapes.size() - 2) : shapes;
}

}  // namespace

TextId label_of_cell(CellText cell, TextPool& texts) {
  return cell_has_value(cell) ? texts.add(*cell) : TextId::Unknown;
}

ShapeState state_of_cell(CellText cell) {
  if (cell == "static" || cell == "0") return ShapeState::Static;
  if (cell == "dynamic" || cell == "1") return ShapeState::Dynamic;
  return ShapeState::Unknown;
}

TensorTexts tensors_of_cells(CellText shapes, CellText types, CellText formats, TextPool& texts) {
  TensorTexts tensors;
  const bool has_types = cell_has_list(types);
  if (has_types) tensors.types = add_without_prefixes(*types, "DT_", texts);
  // Beside a type, "NULL" is the format of that name, and an empty shape is a scalar's.
  if (has_types ? cell_has_value(formats) : cell_has_list(formats)) {
    tensors.formats = add_without_prefixes(*formats, "FORMAT_", texts);
  }
  if (cell_has_list(shapes) || (has_types && shapes == "")) {
    const std::string_view list = without_shape_quotes(*shapes);
    if (list != "N/A") tensors.shapes = texts.add(list);
  }
  return tensors;
}

}  // namespace tercel
