// What the emitters of integer layers share.
#pragma once

#include "codegen/integer/fixed_steps.h"
#include "codegen/layer_builder.h"

namespace tercel {

/// A `tercel_product`, with its constants.
CStruct product_settings(LayerBuilder& layer, FixedProductSpec spec, bool needs_multipliers = false);
/// The words of scratch memory that `tercel_int8_dense` needs.
int64_t dense_scratch_words(const FixedProductSpec& spec);

CStruct window_settings(const FixedWindow& window);
/// How a window reads one image of bytes at `x`.
CRows::Input window_input(const FixedWindow& window, CPointer x);

/// As kernels/requantize.c takes it.
inline int32_t doubled(const Multiplier& multiplier) { return multiplier.value << 1; }

void add_byte_range(std::vector<CField>& fields, const ByteRange& range);

}  // namespace tercel
