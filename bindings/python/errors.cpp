#include "errors.h"

#include <fmt/format.h>

#include <new>

namespace tercel {
namespace {

const char* python_error_maker(ErrorCode code) {
  switch (code) {
    case ErrorCode::InvalidArgument: return "InvalidArgumentError";
    case ErrorCode::InvalidModel: return "InvalidModelError";
    case ErrorCode::Unsupported: return "UnsupportedError";
    case ErrorCode::Io: return "file_error";
    case ErrorCode::Cancelled: return "CancelledError";
    case ErrorCode::LimitExceeded: return "LimitExceededError";
    default: return "InternalError";
  }
}

void set_python_error(const char* maker, std::string_view message) {
  const nb::object text =
      owned(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "backslashreplace"));
  const nb::object error = nb::module_::import_("tercel._errors").attr(maker)(text);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace

void translate_errors_to_python() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(python_error_maker(error.code()), error.what());
    } catch (const std::bad_alloc&) {
      set_python_error(python_error_maker(ErrorCode::LimitExceeded),
                       "there is not enough memory; try a smaller batch or smaller inputs");
    }
  });
}

void fail_python_type(std::string_view what, std::string_view expected, nb::handle given) {
  set_python_error("ArgumentTypeError",
                   fmt::format("{} must be {}, not {}", what, expected, python_type_name(given)));
  throw nb::python_error();
}

}  // namespace tercel
