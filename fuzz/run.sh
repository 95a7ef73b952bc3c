#!/usr/bin/env bash
# Fuzzes each target in turn, and fails if any has a finding.  Usage: run.sh BUILD_FOLDER SECONDS [TARGET...]
set -euo pipefail

cd "$1"
seconds=$2
shift 2
(($# > 0)) || set -- $(basename -s .dict seeds/*.dict)

failed=()
for target; do
  mkdir -p "corpus/$target" findings
  echo "Fuzzing $target for $seconds seconds"
  TERCEL_FUZZ_TARGET=$target fuzz/tercel_fuzz -max_total_time="$seconds" -max_len=8192 -timeout=10 \
    -dict="seeds/$target.dict" -artifact_prefix="findings/$target-" -verbosity=0 -print_final_stats=1 \
    "corpus/$target" "seeds/$target" || failed+=("$target")
done

if ((${#failed[@]} > 0)); then
  echo "error: there are findings for ${failed[*]}; their inputs are in $PWD/findings" >&2
  exit 1
fi
