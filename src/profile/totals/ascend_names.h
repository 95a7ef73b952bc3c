// What the names in an Ascend capture say about where an operator comes from.
#pragma once

#include <cstddef>
#include <string_view>

#include "profile/task_table.h"

namespace tercel {

/// The graph compiler puts this before the operators that it expands a node into.
inline constexpr std::string_view kExpandedPrefix = "PartitionedCall_";

/// Eager mode launches such kernels, whose names are the same wherever the program calls them.
bool has_eager_kernels(const TaskTable& table);

/// A kernel on the vector cores or the AI CPU that carries out a collective, as "allreduceAicpuKernel" does.
bool is_kernel_of_collective(const TaskRow& task, const TextPool& texts);

/// A collective, or such a kernel.
bool is_communication(const TaskRow& task, const TextPool& texts);

/// If `text` starts with `word` and digits, how long they are together. Otherwise 0.
std::size_t numbered_length(std::string_view text, std::string_view word);

/// The same for the name of a conversion that the compiler inserted, such as "trans_TransData_57".
std::size_t inserted_length(std::string_view text);

}  // namespace tercel
