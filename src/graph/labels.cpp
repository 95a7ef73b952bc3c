#include "graph/labels.h"

#include "base/error.h"
#include "base/text.h"

namespace tercel {

void set_labels(ModelDef& model, const std::vector<std::string>& labels) {
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].find_first_of("\r\n") != std::string::npos) {
      fail(ErrorCode::InvalidArgument, "label {} has a line break, but labels are stored one to a line", i);
    }
  }
  Metadata& entries = model.annotations.metadata;
  std::erase_if(entries, [](const auto& entry) { return entry.first == kLabelsKey; });
  // An empty last line counts only if it is ended.
  if (!labels.empty())
    entries.emplace_back(kLabelsKey, join(labels, "\n") + (labels.back().empty() ? "\n" : ""));
}

}  // namespace tercel
