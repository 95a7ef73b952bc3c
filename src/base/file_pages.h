// Weights that have been packed or copied need not stay resident in the mapped file too.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace tercel {

/// Takes over a read-only mapping of a file, and unmaps it with the last copy of the result.
std::shared_ptr<const void> own_file_mapping(void* memory, std::size_t size);

/// Lets the system have the pages of `bytes` back if they lie in such a mapping, from which they can be read
/// again. Any other memory is left alone.
void drop_file_pages(std::span<const std::byte> bytes);

}  // namespace tercel
