// Memory straight from the system, on 2 MB pages where it has them to give. It starts on a cache line. Each
// `take_` returns null if the system refuses, or if this build keeps to the heap.
#pragma once

#include <cstddef>

namespace tercel {

/// From the process's pool, in which blocks lie side by side. A page goes back with the last block on it.
std::byte* take_from_huge_pages(std::size_t bytes);
void give_back_to_huge_pages(std::byte* memory, std::size_t bytes);

/// A block that shares no page, so that all of it goes back when it is freed.
std::byte* take_own_pages(std::size_t bytes);
void give_back_own_pages(std::byte* memory, std::size_t bytes);

}  // namespace tercel
