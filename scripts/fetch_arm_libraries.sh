#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of the runtime's libraries and of GoogleTest into build/aarch64-root.
# apt reads the system's sources but keeps its state in a temporary folder, so this needs no root and installs nothing.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)/build/aarch64-root
[[ ! -d $root ]] || exit 0

mkdir -p "$(dirname "$root")"
work=$(mktemp -d "$root.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache
touch status

options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache")

# The names of the packages that hold the shared libraries change with their versions.
with_shared_library() {
  apt-cache "${options[@]}" depends "$1-dev" | awk -v name="$1" '$1 == "Depends:" && $2 ~ "^" name "[0-9]" { print $2 }'
  echo "$1-dev"
}

echo "Fetching the arm64 libraries."
apt-get -qq "${options[@]}" update || echo "warning: some lists could not be fetched; trying with the others" >&2
mapfile -t packages < <(with_shared_library libfmt && with_shared_library libhwy)
apt-get -qq "${options[@]}" download "${packages[@]}" libfast-float-dev libprotozero-dev libgmock-dev libgtest-dev
for package in *.deb; do dpkg-deb --extract "$package" root; done
mv root "$root"
