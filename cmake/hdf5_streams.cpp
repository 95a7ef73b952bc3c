// Debian's archive of HDF5 is compiled for programs, so it expects the variables stdout and stderr within
// reach of its own code. In a shared object, the linker's --wrap points it at these copies.
#include <cstdio>

// NOLINTBEGIN: the linker chooses these names.
extern "C" {
extern std::FILE* __real_stdout;
extern std::FILE* __real_stderr;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stdout = __real_stdout;
[[gnu::visibility("hidden")]] std::FILE* __wrap_stderr = __real_stderr;
}
// NOLINTEND
