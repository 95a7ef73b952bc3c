#!/usr/bin/env bash
# Installs the Debian packages that are missing.
# Usage: install_packages.sh [build] [python] [test] [arm] [lint] [fuzz] [libcxx]
set -euo pipefail

python=${PYTHON:-python3}
missing=()

has_command() { command -v "$1" >/dev/null; }
has_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

need_packages() {
  for package; do has_package "$package" || missing+=("$package"); done
}

# A program may have come from anywhere, so its package matters only if it is not on the path.
need_command() { has_command "$1" || missing+=("$2"); }

find_for_build() {
  need_command "${CXX:-c++}" g++
  need_command make make
  need_command cmake cmake
  need_command ninja ninja-build
  need_packages libcli11-dev libfast-float-dev libflatbuffers-dev libfmt-dev libhwy-dev libprotozero-dev \
    libsqlite3-dev libzip-dev nlohmann-json3-dev zlib1g-dev
  need_packages libexif-dev libsamplerate0-dev libsndfile1-dev libspng-dev libturbojpeg0-dev
}

find_for_test() {
  need_packages libgmock-dev libgtest-dev libsimde-dev
  has_command chromium-browser || has_command google-chrome || need_command chromium chromium
  need_command pkg-config pkgconf
  need_packages dpkg-dev file fish time zsh
  need_command javac default-jdk-headless
  need_command mvn maven
  need_command qemu-system-arm qemu-system-arm
  need_packages gcc-arm-none-eabi libnewlib-arm-none-eabi arduino-builder arduino-core-avr
  # Other boards. RISC-V borrows newlib's headers, as its own C library takes a gigabyte.
  need_packages gcc-avr avr-libc simavr gcc-riscv64-unknown-elf libnewlib-dev gcc-xtensa-lx106 \
    picolibc-xtensa-lx106-elf
  find_for_python
}

find_for_python() {
  "$python" -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
    missing+=(python3-dev)
}

find_for_arm() {
  need_command aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
  need_command qemu-aarch64 qemu-user
}

is_offered() { [[ $(apt-cache policy "$1" 2>/dev/null) == *Candidate:\ [0-9]* ]]; }

# Version 22 is the one that CI checks with. A system that does not offer it gets its own version.
find_for_lint() {
  for tool in clang-format clang-tidy; do
    has_command "$tool-22" && continue
    if is_offered "$tool-22"; then missing+=("$tool-22"); else need_command "$tool" "$tool"; fi
  done
}

find_for_fuzz() {
  # The sanitizers name the frames of a stack only with the llvm-symbolizer of their own version.
  if has_command clang++-22 || is_offered clang-22; then
    need_packages clang-22 libclang-rt-22-dev llvm-22
  else
    need_packages clang libclang-rt-dev llvm
  fi
}

find_for_libcxx() {
  if has_command clang++-22 || is_offered clang-22; then
    need_packages clang-22 libc++-22-dev libc++abi-22-dev
  else
    need_packages clang libc++-dev libc++abi-dev
  fi
}

find_missing() {
  missing=()
  for group; do
    case $group in
      build | python | test | arm | lint | fuzz | libcxx) "find_for_$group" ;;
      *) echo "error: expected build, python, test, arm, lint, fuzz or libcxx, but got '$group'" >&2 && exit 2 ;;
    esac
  done
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi
}

find_missing "$@"
((${#missing[@]} > 0)) || exit 0

if ! has_command apt-get; then
  echo "This is not Debian or Ubuntu. If the build stops, install your system's versions of: ${missing[*]}" >&2
  exit 0
fi
if ((EUID != 0)) && ! has_command sudo; then
  echo "error: packages are missing. As root, run: apt-get update && apt-get install ${missing[*]}" >&2
  exit 1
fi

# A new machine has no package lists, and an old one's name versions that are gone.
echo "Some packages are missing. Updating the package lists."
apt_get update || echo "warning: some lists could not be updated; trying with those that there are" >&2
find_missing "$@"
echo "Installing: ${missing[*]}"
apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
