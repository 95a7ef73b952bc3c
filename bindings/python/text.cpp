#include "text.h"

#include "errors.h"

namespace tercel {

nb::object python_text(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::list python_texts(std::span<const std::string> texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(python_text(text));
  return list;
}

std::string utf8_of(nb::handle text, std::string_view what) {
  if (PyBytes_Check(text.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(text);
    return {bytes.c_str(), bytes.size()};
  }
  if (!PyUnicode_Check(text.ptr())) fail_python_type(what, "a str", text);
  return utf8_of(owned(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")), what);
}

std::vector<std::string> utf8_of_each(nb::handle texts, std::string_view what) {
  std::vector<std::string> result;
  for (const nb::handle text : texts) result.push_back(utf8_of(text, what));
  return result;
}

}  // namespace tercel
