#include "graph/model_files.h"

#include "base/ascii.h"
#include "base/input_file.h"
#include "base/same_file.h"

namespace tercel {

std::vector<std::filesystem::path> files_of_model(const ModelDef& model) {
  std::vector<std::filesystem::path> files;
  for (const auto& file : model.source.files) files.push_back(file->path());
  return files;
}

void refuse_to_replace_files_of(const ModelDef& model, const std::filesystem::path& path) {
  const std::vector<std::filesystem::path> files = files_of_model(model);
  const std::filesystem::path own = model.source.name;
  // The first file of an unzipped Keras model is only a part of it.
  const bool may_replace_first =
      !files.empty() && files.front().filename() == own.filename() &&
      in_lower_case(own.extension().string()) == in_lower_case(path.extension().string());
  refuse_to_replace(path, std::span(files).subspan(may_replace_first ? 1 : 0));
}

}  // namespace tercel
