#include <fmt/format.h>

#include "cli/common/console.h"
#include "cli/common/inputs.h"
#include "cli/common/model_options.h"
#include "cli/common/report_output.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "profile/measure/profile_named.h"
#include "profile/run_table.h"
#include "profile/saved_run.h"

namespace tercel {
namespace {

class ProfileCommand final : public Command {
 public:
  Usage usage() override {
    const Option runs{"--runs", "N", "Timed runs (default: as many as take a second)",
                      [this](const std::string& text) { options_.runs = parse_whole_number(text, 1); }};
    Usage usage{
        "profile",
        "Time each step, and say what makes a model slow",
        {inputs_option(inputs_), path_option("-o,--output", "RUN.db", "Save the run, for `report`", saved_)},
        {"tercel profile model.onnx --html report.html",
         "tercel profile bert.onnx --dim batch=1 --dim sequence=128",
         "tercel profile model.onnx -i image.npy -o before.db"}};
    output_.add_options(usage);
    usage.options.push_back(runs);
    usage.options = model_.around(with_session_options(std::move(usage.options), session_));
    return usage;
  }

  void execute() override {
    check_saved_name();
    const Model model = model_.load();
    protect_files(model);
    const Session session = open_session(model, session_);
    const NamedInputs inputs = inputs_to_time(model, session, inputs_);
    const auto table = std::make_shared<const TaskTable>(table_of_run(
        profile_named(session, inputs, options_), std::filesystem::path(model_.path()).filename().string()));
    if (saved_) save_run(*table, *saved_);
    ProfileReport report = make_report(table, &ModelAccess::definition(model), nullptr);
    // Every step matches, and the findings have the options that pin the model.
    report.model.reset();
    output_.write(report);
  }

 private:
  /// Elsewhere an extension chooses the format, but a saved run is always SQLite.
  void check_saved_name() const {
    const std::string extension = saved_ ? extension_of(*saved_) : "";
    if (extension == ".html" || extension == ".csv" || extension == ".json") {
      throw UsageError(fmt::format("-o saves the run for 'tercel report', as in -o run.db; for {}, use --{}",
                                   extension, extension.substr(1)));
    }
  }

  /// No output may replace the model, its weights, an input or another output.
  void protect_files(const Model& model) const {
    std::vector<std::filesystem::path> files = files_to_be_read(model, inputs_);
    if (saved_) {
      check_output_option(*saved_, files);
      files.push_back(*saved_);
    }
    output_.keep_apart_from(std::move(files));
  }

  ModelOptions model_;
  SessionOptions session_;
  ProfileOptions options_;
  std::vector<std::string> inputs_;
  std::optional<std::filesystem::path> saved_;
  ReportOutput output_;
};

}  // namespace

std::unique_ptr<Command> make_profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace tercel
