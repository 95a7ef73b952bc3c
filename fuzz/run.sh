#!/usr/bin/env bash
# Fuzzes the targets, one on each core, and fails if any has a finding.
# Usage: run.sh BUILD_FOLDER SECONDS [TARGET...]
set -euo pipefail

cd "$1"
export seconds=$2
shift 2
(($# > 0)) || set -- $(basename -s .dict seeds/*.dict)

fuzz_target() {
  local target=$1 log=logs/$1.log length=8192
  [[ $target != hdf5 ]] || length=65536 # Its smallest heaps take 4 KB each.
  mkdir -p "corpus/$target" findings logs
  if TERCEL_FUZZ_TARGET=$target fuzz/tercel_fuzz -max_total_time="$seconds" -max_len="$length" -timeout=25 \
    -dict="seeds/$target.dict" -artifact_prefix="findings/$target-" "corpus/$target" "seeds/$target" 2>"$log"; then
    echo "$target: no finding. $(grep '^Done' "$log")"
  else
    echo "error: $target failed; see $PWD/$log" >&2
    return 1
  fi
}
export -f fuzz_target

echo "Fuzzing for $seconds seconds each: $*"
printf '%s\n' "$@" | xargs --max-procs="$(nproc)" --max-args=1 bash -c 'fuzz_target "$1"' -
