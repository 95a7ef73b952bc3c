#include "base/mapped_file.h"
#include "formats/tflite/reader.h"
#include "targets.h"
#include "tercel/import.h"

namespace tercel {

void fuzz_tflite(std::string_view input) {
  if (is_tflite(bytes_of(input))) exercise_model(import_model(bytes_of(input)));
}

}  // namespace tercel
