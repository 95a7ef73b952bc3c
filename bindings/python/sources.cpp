#include "sources.h"

#include "base/error.h"
#include "errors.h"
#include "gil.h"
#include "tercel/import.h"

namespace tercel {

bool is_python_path(nb::handle object) {
  return PyUnicode_Check(object.ptr()) || nb::hasattr(object, "__fspath__");
}

std::filesystem::path path_from_python(nb::handle path) {
  if (!is_python_path(path)) fail_python_type("a path", "a str or an os.PathLike", path);
  std::string text = utf8_of(nb::module_::import_("os").attr("fsencode")(path), "a path");
  if (text.find('\0') != std::string::npos) {
    fail(ErrorCode::InvalidArgument, "a path cannot hold a null character; pass a model's content as bytes");
  }
  return text;
}

std::optional<std::filesystem::path> path_unless_none(nb::handle path) {
  return path.is_none() ? std::nullopt : std::optional(path_from_python(path));
}

nb::object model_source(nb::handle model) {
  return nb::module_::import_("tercel._origin").attr("model_source")(model);
}

void use_model_without_gil(nb::handle model, FunctionRef<void(const Model&)> use) {
  const nb::object source = model_source(model);
  if (is_python_path(source)) {
    const std::filesystem::path path = path_from_python(source);
    return without_gil([&] { use(import_model(path)); });
  }
  if (PyObject_CheckBuffer(source.ptr()) == 0)
    fail_python_type("the model", "a ModelProto, ONNX text, a path or bytes", source);
  // While the view lives, no other thread can resize or free what it shows.
  const nb::object view = owned(PyMemoryView_GetContiguous(source.ptr(), PyBUF_READ, 'C'));
  const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view.ptr());
  const std::span bytes(static_cast<const std::byte*>(buffer->buf), static_cast<std::size_t>(buffer->len));
  without_gil([&] { use(import_model(bytes)); });
}

}  // namespace tercel
