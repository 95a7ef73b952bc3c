# Sets `tercel_fmt` to the target through which everything here uses fmt.
tercel_require_package(fmt libfmt-dev)
set(tercel_fmt fmt::fmt)

# fmt's compiled library returns std::string, so it links only with the C++ library that it was built for. Debian's
# is built for libstdc++, and a build with Clang and libc++ has to compile fmt from its headers instead.
get_target_property(fmt_is_installed fmt::fmt IMPORTED)
if(fmt_is_installed AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(CheckCXXSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES fmt::fmt)
  check_cxx_source_compiles([[
    #include <fmt/format.h>
    int main(int count, char**) { return fmt::format("{}", count).empty(); }]] TERCEL_FMT_LINKS)
  cmake_pop_check_state()
  if(NOT TERCEL_FMT_LINKS)
    set(tercel_fmt fmt::fmt-header-only)
    if(PROJECT_IS_TOP_LEVEL AND CMAKE_BUILD_TYPE STREQUAL "Debug")
      # Unoptimised, a small source would spend half of its time on fmt.
      target_precompile_headers(${tercel_fmt} INTERFACE <fmt/format.h>)
    endif()
  endif()
endif()
