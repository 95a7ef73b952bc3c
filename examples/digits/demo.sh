#!/usr/bin/env bash
# Draws and classifies the sample digits, and scores and profiles the model.
# Usage: demo.sh [PATH_OF_TERCEL [PATH_OF_REPORT]]
set -euo pipefail

tercel=${1:-tercel}
report=${2:-digits.html}
folder=$(dirname "$0")

# samples.npy is a header of 128 bytes, and then 8 floats for each row of each image.
draw_samples() {
  od -An -v -j128 -tf4 "$folder/samples.npy" | awk '
    { for (i = 1; i <= NF; i++) ink[count++] = $i }
    END {
      for (first = 0; first < count / 64; first += 5) {
        for (row = -1; row < 8; row++) {
          line = ""
          for (image = first; image < first + 5; image++) {
            if (row < 0) line = line sprintf("%-16s", "    sample " image)
            for (x = 0; row >= 0 && x < 8; x++) {
              shade = substr("  .:+*##@", int(ink[image * 64 + row * 8 + x] / 2) + 1, 1)
              line = line shade shade
            }
          }
          print substr(line, 2)
        }
        print ""
      }
    }'
}

show() {
  printf '$ tercel %s\n\n' "$*"
  "$tercel" "$@"
  echo
}

printf '\nTen handwritten digits that the model did not see in training:\n\n'
draw_samples
show run "$folder/digits.onnx" -i "$folder/samples.npy" --top 1
printf 'How it does on 200 such digits:\n\n'
show eval "$folder/digits.onnx" "$folder/held_out.csv" --column digit
printf 'Where its time goes:\n\n'
show profile "$folder/digits.onnx" -i "$folder/samples.npy" --html "$report"
printf 'The command is %s. Try also:\n' "$tercel"
printf '  %s %s\n' "$tercel" "inspect $folder/digits.onnx" "$tercel" "bench $folder/digits.onnx"
printf '\nOpen the report in a browser: %s\n' "$(realpath "$report")"
