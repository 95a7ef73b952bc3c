// Each target gives one input to a parser, and then uses the result as a user would.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "formats/keras/layer.h"
#include "tercel/model.h"

namespace tercel {

void fuzz_arrays(std::string_view input);
void fuzz_data_set(std::string_view input);
void fuzz_hdf5(std::string_view input);
void fuzz_keras_config(std::string_view input);
void fuzz_keras_lite(std::string_view input);
void fuzz_onnx(std::string_view input);
void fuzz_profile(std::string_view input);
void fuzz_recording(std::string_view input);
void fuzz_tflite(std::string_view input);

/// Runs `work`, which may refuse its input. Any other exception, or an internal error, is a finding.
void allow_refusal(FunctionRef<void()> work);
[[noreturn]] void report_finding(std::string_view what);

/// Inspects and saves `model`, and runs it on the plain path and on the optimised one.
void exercise_model(const Model& model);
/// Converts `model` to keras-lite's layers.
void exercise_board_model(const KerasModel& model);

/// For the readers that take a path. The file lasts until the next one of its name.
std::filesystem::path input_as_file(std::string_view name, std::string_view content);
/// Several .npy files in a row as one .npz, whose checksums would stop any change to a real one.
/// Any other input comes back as it is.
std::string zipped_if_several_arrays(std::string_view input);

}  // namespace tercel
