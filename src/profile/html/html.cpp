#include "profile/html/html.h"

#include "base/error.h"
#include "profile/html/page_data.h"

namespace tercel {

/// The text of a file in this folder, or nothing. The build generates it.
std::string_view embedded_page_file(std::string_view file);

namespace {

std::string_view page_file(std::string_view file) {
  const std::string_view text = embedded_page_file(file);
  if (text.empty()) fail(ErrorCode::Internal, "the page has no file '{}'", file);
  return text;
}

}  // namespace

// In page.html, "{{data}}" stands for the report, and any other name in double braces for that file.
void write_html(const ProfileReport& report, const TextSink& sink) {
  std::string_view rest = page_file("page.html");
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    sink(rest.substr(0, open));
    rest.remove_prefix(open + 2);
    const std::string_view name = rest.substr(0, rest.find("}}"));
    if (name == "data") {
      JsonWriter json(sink, JsonWriter::Layout::Script);
      write_page_data(report, json);
    } else {
      sink(page_file(name));
    }
    rest.remove_prefix(name.size() + 2);
  }
  sink(rest);
}

}  // namespace tercel
