#!/usr/bin/env bash
# Goes from text files of readings to firmware on an emulated board.  Usage: demo.sh FOLDER_TO_WORK_IN
set -euo pipefail

python=${PYTHON:-python3}
tercel=${TERCEL:-tercel}
example=$(cd "$(dirname "$0")" && pwd)
board=$example/../board

mkdir -p "${1:?usage: demo.sh FOLDER_TO_WORK_IN}"
cd "$1"

step() { printf '\n== %s\n' "$1"; }

step "Generating readings, and training a Keras model"
"$python" "$example/generate.py"
TF_CPP_MIN_LOG_LEVEL=3 "$python" "$example/learn.py"

step "Storing the labels and the normalisation with the model, and scoring it"
read -ra options <options.txt
"$tercel" convert gestures.keras gestures.onnx "${options[@]}"
"$tercel" eval gestures.onnx test

step "Quantising it, and comparing the result on the test readings"
"$tercel" quantize gestures.onnx train -o gestures_int8.onnx
"$tercel" compare gestures.onnx gestures_int8.onnx test
"$tercel" eval gestures_int8.onnx test --firmware

step "Compiling it to C"
"$tercel" compile gestures_int8.onnx -o firmware --name gestures --self-test

step "Running the self-test on the board"
"$board/build.sh" self_test.elf firmware/gestures.c firmware/gestures_test.c
"$board/run.sh" self_test.elf

step "Classifying the test readings on the board"
"$board/build.sh" main.elf -Ifirmware firmware/gestures.c "$example/main.c"
"$board/run.sh" main.elf
