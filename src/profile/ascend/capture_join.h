// What one file of a capture adds to the tasks of another.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "profile/task_table.h"

namespace tercel {

/// Gives `tasks` the states and the original names that they lack, from the operators of the same name in
/// `described`. `texts` is their pool. Returns whether any task gained something.
bool complete_by_name(std::span<TaskRow> tasks, TextPool& texts, const TaskTable& described);

/// Removes each task and collective that an earlier file has too, and returns the number of such tasks. One
/// without a start cannot be recognised, so it stays. The spans have the sizes of the two lists after each
/// file. Rows keep their `capture` only if device numbers do not tell the captures apart.
std::size_t join_captures(TaskTable& table, std::span<const std::size_t> task_ends,
                          std::span<const std::size_t> communication_ends);

/// The devices in an `info.json`, with their core counts.
std::vector<NpuDevice> read_device_info(const std::filesystem::path& path);

/// Leaves one entry for each device, with all that is known of it.
void merge_devices(std::vector<NpuDevice>& devices);

}  // namespace tercel
