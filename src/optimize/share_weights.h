#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// After lowering: products with the same weights get one packed copy, and a table of embeddings is read from
/// there too. It also keeps any other table that is quantised in blocks as narrow as it is stored.
void share_weights(Analysis& analysis);

}  // namespace tercel
