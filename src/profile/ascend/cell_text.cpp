#include "profile/ascend/cell_text.h"

#include <algorithm>
#include <string>

namespace tercel {
namespace {

/// `msprof op` writes the second, and a spreadsheet the third.
bool is_not_available(std::string_view text) { return text == "N/A" || text == "NA" || text == "#N/A"; }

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

bool cell_has_value(CellText cell) { return cell && !cell->empty() && !is_not_available(*cell); }

TextId label_of_cell(CellText cell, TextPool& texts) {
  return cell_has_value(cell) ? texts.add(*cell) : TextId::Unknown;
}

ShapeState state_of_cell(CellText cell) {
  if (cell == "static" || cell == "0") return ShapeState::Static;
  if (cell == "dynamic" || cell == "1") return ShapeState::Dynamic;
  return ShapeState::Unknown;
}

TextId types_of_cell(CellText cell, TextPool& texts) {
  return cell_has_list(cell) ? add_without_prefixes(*cell, "DT_", texts) : TextId::Unknown;
}

TextId formats_of_cell(CellText cell, bool has_types, TextPool& texts) {
  // Beside a type, "NULL" is the format of that name.
  const bool is_given = has_types ? cell_has_value(cell) : cell_has_list(cell);
  return is_given ? add_without_prefixes(*cell, "FORMAT_", texts) : TextId::Unknown;
}

TextId shapes_of_cell(CellText cell, bool has_types, TextPool& texts) {
  // Beside a type, an empty shape is a scalar's.
  const bool is_given = cell_has_list(cell) || (has_types && cell == "");
  if (!is_given) return TextId::Unknown;
  const std::string_view list = without_shape_quotes(*cell);
  return is_not_available(list) ? TextId::Unknown : texts.add(list);
}

TensorTexts tensors_of_cells(CellText shapes, CellText types, CellText formats, TextPool& texts) {
  TensorTexts tensors;
  tensors.types = types_of_cell(types, texts);
  const bool has_types = tensors.types != TextId::Unknown;
  tensors.formats = formats_of_cell(formats, has_types, texts);
  tensors.shapes = shapes_of_cell(shapes, has_types, texts);
  return tensors;
}

}  // namespace tercel
