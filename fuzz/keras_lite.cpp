#include "base/mapped_file.h"
#include "formats/keras_lite/reader.h"
#include "import/keras_lite/files.h"
#include "import/keras_lite/firmware_faults.h"
#include "targets.h"

namespace tercel {

void exercise_board_model(const KerasModel& model) {
  allow_refusal([&] { firmware_warnings(make_board_model(model)); });
}

void fuzz_keras_lite(std::string_view input) {
  exercise_board_model(read_keras_lite(bytes_of(input), "model.json").model);
  if (const auto model = import_keras_lite(bytes_of(input), "model.json")) exercise_model(*model);
}

}  // namespace tercel
