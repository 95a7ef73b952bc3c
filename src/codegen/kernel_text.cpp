#include "codegen/kernel_text.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/error.h"

namespace tercel {

/// The text of a file in kernels/, or nothing. The build generates it.
std::string_view embedded_kernel(std::string_view file);

namespace {

std::vector<std::string_view> lines_inside_guard(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  const auto guard =
      std::find_if(lines.begin(), lines.end(), [](auto line) { return line.starts_with('#'); });
  if (lines.end() - guard > 2 && guard->starts_with("#ifndef") && lines.back().starts_with("#endif")) {
    lines.erase(guard, guard + 2);
    lines.pop_back();
  }
  return lines;
}

/// The generated file starts with these.
bool is_standard_include(std::string_view line) {
  return line == "#include <math.h>" || line == "#include <stddef.h>" || line == "#include <stdint.h>" ||
         line == "#include <string.h>";
}

void append_kernel_file(std::string_view file, std::set<std::string, std::less<>>& seen, std::string& text) {
  constexpr std::string_view kInclude = "#include \"";
  if (!seen.emplace(file).second) return;
  const std::string_view source = embedded_kernel(file);
  if (source.empty()) fail(ErrorCode::Internal, "there is no kernel file '{}'", file);
  std::string body = "\n";
  for (std::string_view line : lines_inside_guard(source)) {
    if (line.starts_with(kInclude)) {
      line.remove_prefix(kInclude.size());
      append_kernel_file(line.substr(0, line.find('"')), seen, text);
    } else if (line.empty() ? body.size() > 1 && !body.ends_with("\n\n") : !is_standard_include(line)) {
      body.append(line) += '\n';
    }
  }
  if (body.ends_with("\n\n")) body.pop_back();
  text += body;
}

}  // namespace

std::string kernel_text(std::span<const std::string> kernels) {
  std::set<std::string, std::less<>> seen;
  std::string text;
  for (const std::string& kernel : kernels) append_kernel_file(kernel + ".c", seen, text);
  return text;
}

}  // namespace tercel
