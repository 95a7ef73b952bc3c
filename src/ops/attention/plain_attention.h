#pragma once

#include "ops/attention/attention_options.h"
#include "ops/run_context.h"

namespace tercel {

/// The reference for the attention operators: one query at a time, in doubles.
void run_plain_attention(RunContext& context, const AttentionOptions& options);

}  // namespace tercel
