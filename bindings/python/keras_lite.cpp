#include "keras_lite.h"

#include "import/keras_lite/files.h"
#include "import/keras_lite/writer.h"
#include "sources.h"
#include "tercel/import.h"

namespace tercel {
namespace {

/// Returns the warnings. `name` stands for the source in errors.
nb::list write_keras_lite_from_python(nb::handle source, nb::handle target, nb::handle name) {
  const std::filesystem::path from = path_from_python(source);
  const std::filesystem::path to = path_from_python(target);
  const BoardModel board = read_board_model(from, utf8_of(name, "a model's name"));
  return python_texts(write_keras_lite(board, import_model(from), to));
}

}  // namespace

void bind_keras_lite(nb::module_& module) {
  using namespace nb::literals;
  module.def("write_keras_lite", write_keras_lite_from_python, "source"_a, "target"_a.none(), "name"_a);
}

}  // namespace tercel
