// NumPy's basic indexing, as in x[:, -1, None, ::2], which is also TensorFlow's strided slice.
#pragma once

#include <span>

#include "import/builder/graph_builder.h"

namespace tercel {

/// What stands between two commas.
struct Subscript {
  enum class Kind { Range, Index, NewAxis, Ellipsis };

  Kind kind = Kind::Range;
  /// Int64 tensors of the shape [1]. A bound without a name is left out. An index is in `begin`.
  GraphValue begin;
  GraphValue end;
  int64_t step = 1;
};

GraphValue subscripted(GraphBuilder& graph, GraphValue x, std::span<const Subscript> subscripts);

}  // namespace tercel
