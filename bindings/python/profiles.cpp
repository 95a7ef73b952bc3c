#include "profiles.h"

#include "errors.h"
#include "eval/made_up_inputs.h"
#include "gil.h"
#include "profile/measure/profile_named.h"
#include "runtime/session_access.h"
#include "session.h"
#include "sources.h"
#include "tercel/report.h"

namespace tercel {
namespace {

Profile load_profile(nb::handle path) {
  const std::filesystem::path source = path_from_python(path);
  return without_gil([&] { return Profile::load(source); });
}

Profile profile_from_python(nb::handle given, std::string_view what) {
  if (nb::isinstance<Profile>(given)) return nb::cast<const Profile&>(given);
  if (!is_python_path(given)) fail_python_type(what, "a tercel.Profile or a path", given);
  return load_profile(given);
}

template <std::vector<std::string> (Profile::*Names)() const>
nb::list operator_names_to_python(const Profile& profile) {
  return python_texts(without_gil([&] { return (profile.*Names)(); }));
}

std::map<std::string, Value> make_up_inputs_and_warn(const Session& session) {
  std::vector<std::string> notes;
  const auto keep_note = [&](std::string_view note) { notes.emplace_back(note); };
  auto inputs = without_gil([&] { return make_up_inputs(session, keep_note, InputAdvice::Arguments); });
  warn_in_python(notes);
  return inputs;
}

Profile profile_session(const Session& session, nb::handle feeds, std::int64_t runs, std::string title,
                        std::vector<std::filesystem::path> files) {
  std::vector<nb::object> owners;
  const auto inputs = feeds.is_none()
                          ? make_up_inputs_and_warn(session)
                          : inputs_from_python(SessionAccess::runner(session), feeds, "inputs", owners);
  return without_gil([&] {
    return Profile(profile_named(session, inputs, {.runs = runs}), std::move(title), std::move(files));
  });
}

Profile profile_model(nb::handle model, nb::handle feeds, std::int64_t runs, bool allow_newer_opset) {
  if (nb::isinstance<PythonSession>(model)) {
    const auto& given = nb::cast<const PythonSession&>(model);
    return profile_session(given.engine(), feeds, runs, "model", given.files());
  }
  const nb::object source = model_source(model);
  std::optional<Session> loaded;
  std::vector<std::filesystem::path> files;
  use_model_without_gil(source, [&](const Model& each) {
    loaded.emplace(each, SessionOptions{.allow_newer_opset = allow_newer_opset});
    files = each.files();
  });
  const Session session = std::move(loaded).value();
  warn_in_python(session.warnings());
  return profile_session(session, feeds, runs,
                         is_python_path(source) ? path_from_python(source).filename().string() : "model",
                         std::move(files));
}

nb::object report_to_python(nb::handle given, nb::handle model, nb::handle against, nb::handle html,
                            nb::handle csv, nb::handle trace) {
  const ReportFiles files{path_unless_none(html), path_unless_none(csv), path_unless_none(trace)};
  const Profile profile = profile_from_python(given, "the profile");
  const std::optional<Profile> earlier =
      against.is_none() ? std::nullopt : std::optional(profile_from_python(against, "against"));
  std::string json;
  const auto make = [&](const std::optional<Model>& loaded) {
    const Report report(profile, {.model = loaded, .against = earlier});
    report.save(files);
    json = report.to_json();
  };
  model.is_none() ? without_gil([&] { make(std::nullopt); }) : use_model_without_gil(model, make);
  return nb::module_::import_("json").attr("loads")(python_text(json));
}

}  // namespace

void bind_profiles(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Profile> profile(module, "Profile",
                              "The tasks of one of Tercel's runs, or of a capture from an Ascend NPU.");
  profile.attr("__module__") = "tercel";
  profile
      .def(
          "__init__", [](Profile* self, nb::handle path) { new (self) Profile(load_profile(path)); },
          "path"_a.none(), "Reads a saved run, or a file or folder of Ascend's tools.")
      .def("static_operators", operator_names_to_python<&Profile::static_operators>,
           "The names of the operators that ran with static shapes, once each, in order of first appearance.")
      .def(
          "dynamic_operators", operator_names_to_python<&Profile::dynamic_operators>,
          "The names of the operators that ran with dynamic shapes, once each, in order of first appearance.")
      .def(
          "save",
          [](const Profile& self, nb::handle path) {
            const std::filesystem::path target = path_from_python(path);
            without_gil([&] { self.save(target); });
          },
          "path"_a.none(), "Writes one of Tercel's runs as a SQLite file.");
  module.def("profile", profile_model, "model_or_session"_a.none(), "inputs"_a = nb::none(), nb::kw_only(),
             "runs"_a = 0, "allow_newer_opset"_a = false,
             "Times each step of a model, on a dict of inputs or else on made-up ones.\n\n"
             "runs=0 means as many runs as take about a second.");
  module.def("report", report_to_python, "profile_or_path"_a.none(), nb::kw_only(), "model"_a = nb::none(),
             "against"_a = nb::none(), "html"_a = nb::none(), "csv"_a = nb::none(), "trace"_a = nb::none(),
             "Returns what `tercel report --json` prints, and saves the files that are named.");
}

}  // namespace tercel
