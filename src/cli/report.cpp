#include "cli/common/report_output.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "profile/read_profile.h"
#include "profile/write/files.h"
#include "tercel/import.h"

namespace tercel {
namespace {

class ReportCommand final : public Command {
 public:
  Usage usage() override {
    Usage usage{
        "report",
        "Explain a saved run, or an Ascend NPU's capture",
        {positional_option("PROFILE", "A saved run, or a capture's folder or file", profile_),
         path_option("--model", "MODEL", "The model that ran, to explain dynamic shapes", model_),
         path_option("--against", "PROFILE", "An earlier profile to compare with", against_)},
        {"tercel report kernel_details.csv --html report.html",
         "tercel report PROF_000001_*/ --model model.onnx", "tercel report after.db --against before.db"}};
    output_.add_options(usage);
    return usage;
  }

  void execute() override {
    const std::shared_ptr<const TaskTable> table = read(profile_);
    const std::shared_ptr<const TaskTable> against = against_ ? read(*against_) : nullptr;
    if (!model_) return output_.write(make_report(table, nullptr, against.get()));
    const Model model = import_model(*model_);
    output_.keep_apart_from(files_of_model(ModelAccess::definition(model)));
    output_.write(make_report(table, &ModelAccess::definition(model), against.get()), model_->string());
  }

 private:
  std::shared_ptr<const TaskTable> read(const std::filesystem::path& path) const {
    auto table = std::make_shared<const TaskTable>(read_profile(path));
    output_.keep_apart_from(files_behind(*table, path));
    return table;
  }

  std::string profile_;
  std::optional<std::filesystem::path> model_;
  std::optional<std::filesystem::path> against_;
  ReportOutput output_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace tercel
