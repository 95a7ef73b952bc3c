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

// In a file of HTML, "{{data}}" stands for the data, and any other name in double braces for that file.
void write_page(std::string_view file, FunctionRef<void(JsonWriter&)> write_data, const TextSink& sink) {
  std::string_view rest = page_file(file);
  for (std::size_t open = rest.find("{{"); file.ends_with(".html") && open != std::string_view::npos;
       open = rest.find("{{")) {
    sink(rest.substr(0, open));
    rest.remove_prefix(open + 2);
    const std::string_view name = rest.substr(0, rest.find("}}"));
    if (name == "data") {
      JsonWriter json(sink, JsonWriter::Layout::Script);
      write_data(json);
    } else {
      write_page(name, write_data, sink);
    }
    rest.remove_prefix(name.size() + 2);
  }
  sink(rest);
}

void write_html(const ProfileReport& report, const TextSink& sink) {
  write_page("page.html", [&](JsonWriter& json) { write_page_data(report, json); }, sink);
}

}  // namespace tercel
