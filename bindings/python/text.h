#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

namespace nb = nanobind;

/// Owns what a function of Python's C API returned, or throws the error that it set.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Bytes that are not UTF-8 become lone surrogates, as in Python's file names, and `utf8_of` restores them.
nb::object python_text(std::string_view text);
nb::list python_texts(std::span<const std::string> texts);

/// The content of a `str` or a `bytes`. Throws for anything else; `what` starts the message.
std::string utf8_of(nb::handle text, std::string_view what);
std::vector<std::string> utf8_of_each(nb::handle texts, std::string_view what);

/// "int", "numpy.ndarray"
inline std::string_view python_type_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace tercel
