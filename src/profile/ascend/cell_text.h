// What the cells of Ascend's CSVs and databases mean. They spell things alike.
#pragma once

#include <optional>
#include <string_view>

#include "profile/task_table.h"

namespace tercel {

/// Absent for SQL's NULL, and for a column that the file lacks.
using CellText = std::optional<std::string_view>;

/// False if the cell is absent, empty, or "N/A" in one of its spellings.
bool cell_has_value(CellText cell);

/// A name, a type or a core. Unknown if the cell has no value.
TextId label_of_cell(CellText cell, TextPool& texts);

/// From "static" and "dynamic", or from the "0" and "1" of `ge_info.db`.
ShapeState state_of_cell(CellText cell);

/// Drops the quotes around the shapes, and the "DT_" and "FORMAT_" that some versions put before names.
TensorTexts tensors_of_cells(CellText shapes, CellText types, CellText formats, TextPool& texts);
/// Its three parts, one by one.
TextId types_of_cell(CellText cell, TextPool& texts);
TextId formats_of_cell(CellText cell, bool has_types, TextPool& texts);
TextId shapes_of_cell(CellText cell, bool has_types, TextPool& texts);

}  // namespace tercel
