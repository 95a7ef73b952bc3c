#!/usr/bin/env bash
# Checks all C, C++ and Java with clang-format, and the C++ with clang-tidy.  Usage: check_cpp.sh BUILD_FOLDER
set -euo pipefail

build=$1

tool() { command -v "$1-22" || echo "$1"; }

find bench bindings cmake examples fuzz include src tests \( -name '*.c' -o -name '*.cpp' -o -name '*.h' \) -print0 |
  xargs -0 "$(tool clang-format)" --dry-run --Werror
find bench bindings examples -name '*.java' -print0 | xargs -0 "$(tool clang-format)" --dry-run --Werror

# The database also lists nanobind's own sources, and the embedded files that only a build generates.
"$(tool run-clang-tidy)" -quiet -p "$build" -clang-tidy-binary "$(tool clang-tidy)" \
  '^(?!.*/(nanobind|embedded_\w+\.cpp))'
