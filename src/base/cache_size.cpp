#include "base/cache_size.h"

#include <unistd.h>

#include <algorithm>

namespace tercel {

std::int64_t level2_cache_bytes() {
  constexpr std::int64_t kTypical = 512 * 1024;
#ifdef _SC_LEVEL2_CACHE_SIZE
  // Asking traps to the hypervisor on a virtual machine. More than 2 MB is shared between cores.
  static const std::int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return std::clamp(reported, kTypical / 2, kTypical * 4);
#endif
  return kTypical;
}

}  // namespace tercel
