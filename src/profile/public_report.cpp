#include "base/same_file.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "profile/read_profile.h"
#include "profile/run_table.h"
#include "profile/saved_run.h"
#include "profile/write/files.h"
#include "profile/write/json.h"
#include "tercel/report.h"

namespace tercel {
namespace {

std::vector<std::string> operator_names_in_state(const TaskTable& table, ShapeState state) {
  std::vector<std::string> names;
  std::vector<bool> listed(table.texts.size());
  for (const TaskRow& task : table.tasks) {
    const auto id = static_cast<std::size_t>(task.name);
    if (task.state != state || task.name == TextId::Unknown || listed[id]) continue;
    listed[id] = true;
    names.emplace_back(table.texts[task.name]);
  }
  return names;
}

}  // namespace

Profile Profile::load(const std::filesystem::path& path) {
  Profile loaded;
  loaded.table_ = std::make_shared<const TaskTable>(read_profile(path));
  loaded.inputs_ = files_behind(*loaded.table_, path);
  return loaded;
}

Profile::Profile(RunProfile run, std::string title)
    : table_(std::make_shared<const TaskTable>(table_of_run(std::move(run), std::move(title)))) {}

void Profile::save(const std::filesystem::path& path) const {
  refuse_to_replace(path, inputs_);
  save_run(*table_, path);
}

std::vector<std::string> Profile::static_operators() const {
  return operator_names_in_state(*table_, ShapeState::Static);
}

std::vector<std::string> Profile::dynamic_operators() const {
  return operator_names_in_state(*table_, ShapeState::Dynamic);
}

Report::Report(const Profile& profile, const ReportOptions& options) : inputs_(profile.inputs_) {
  const ModelDef* model = options.model ? &ModelAccess::definition(*options.model) : nullptr;
  if (model) {
    for (std::filesystem::path& file : files_of_model(*model)) inputs_.push_back(std::move(file));
  }
  const TaskTable* against = nullptr;
  if (options.against) {
    against = options.against->table_.get();
    inputs_.insert(inputs_.end(), options.against->inputs_.begin(), options.against->inputs_.end());
  }
  report_ = std::make_shared<const ProfileReport>(make_report(profile.table_, model, against));
}

std::string Report::to_json() const {
  std::string text;
  write_report_json(*report_, [&](std::string_view piece) { text += piece; });
  return text;
}

void Report::save(const ReportFiles& files) const {
  refuse_to_overwrite(files, inputs_);
  save_report(*report_, files);
}

}  // namespace tercel
