#include "session.h"

#include <unordered_set>

#include "base/error.h"
#include "base/file_pages.h"
#include "base/input_file.h"
#include "errors.h"
#include "gil.h"
#include "graph/model_access.h"
#include "graph/signature.h"
#include "runtime/session_access.h"
#include "sources.h"

namespace tercel {
namespace {

nb::module_ origin_module() { return nb::module_::import_("tercel._origin"); }

void add_to_origin(nb::handle origin, const InputFile& file) {
  const std::string_view bytes = as_text(file.content().bytes);
  const nb::object content =
      file.is_regular()
          ? owned(PyMemoryView_FromMemory(const_cast<char*>(bytes.data()), std::ssize(bytes), PyBUF_READ))
          : nb::none();
  origin.attr("add_file")(nb::bytes(file.path().c_str()), content, file.descriptor().value_or(-1));
  drop_file_pages(file.content().bytes);
}

nb::dict metadata_to_python(const ModelDef& model) {
  nb::dict custom;
  for (const auto& [key, value] : model.annotations.metadata) custom[python_text(key)] = python_text(value);
  nb::dict metadata;
  metadata["producer_name"] = python_text(model.producer_name);
  metadata["graph_name"] = python_text(model.graph.name);
  metadata["domain"] = python_text(model.domain);
  metadata["description"] = python_text(model.annotations.doc);
  metadata["graph_description"] = python_text(model.graph.annotations.doc);
  metadata["version"] = model.model_version;
  metadata["custom_metadata_map"] = custom;
  return metadata;
}

Stream open_stream(const Session& session, nb::handle state) {
  std::map<std::string, std::string> pairs;
  if (!state.is_none()) {
    if (!nb::hasattr(state, "items")) fail_python_type("state", "a dict from inputs to outputs", state);
    for (const nb::handle item : owned(PyMapping_Items(state.ptr())))
      pairs[utf8_of(nb::object(item[0]), "a state's input")] =
          utf8_of(nb::object(item[1]), "a state's output");
  }
  return without_gil([&] { return session.stream(pairs); });
}

/// The inputs that a run may give, and that `Session::inputs` leaves out.
std::vector<ValueSpec> specs_of_inputs_with_defaults(const Model& loaded) {
  const ModelDef& model = ModelAccess::definition(loaded);
  if (model.ir_version < 4) return {};
  std::unordered_set<std::string_view> constants;
  for (const NamedTensor& initializer : model.graph.initializers) constants.insert(initializer.name);
  for (const SparseTensor& sparse : model.graph.sparse_initializers) constants.insert(sparse.values.name);
  std::vector<ValueSpec> specs;
  for (const ValueDecl& input : model.graph.inputs) {
    if (constants.contains(input.name)) specs.push_back(spec_of(input));
  }
  return specs;
}

}  // namespace

void warn_in_python(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", warning.c_str()) < 0) throw nb::python_error();
  }
}

PythonSession::PythonSession(nb::handle path_or_bytes, const SessionOptions& options)
    : options_(options),
      origin_(origin_module().attr("Origin")()),
      session_(open(path_or_bytes)),
      runner_(SessionAccess::runner(session_)) {
  warn_in_python(session_.warnings());
}

Session PythonSession::open(nb::handle model) {
  const nb::object source = model_source(model);
  std::optional<Session> session;
  use_model_without_gil(source, [&](const Model& loaded) {
    const ModelDef& definition = ModelAccess::definition(loaded);
    session.emplace(loaded, options_);
    inputs_with_defaults_ = specs_of_inputs_with_defaults(loaded);
    files_ = loaded.files();
    const nb::gil_scoped_acquire acquired;
    metadata_ = metadata_to_python(definition);
    read_in_place(definition.source.files, [&] {
      for (const auto& file : definition.source.files) add_to_origin(origin_, *file);
    });
  });
  origin_.attr("finish")(source);
  return std::move(session).value();
}

nb::tuple PythonSession::reduce(nb::handle self) {
  const auto& session = nb::cast<const PythonSession&>(self);
  nb::dict options;
  options["threads"] = session.options_.threads;
  options["optimize"] = session.options_.optimize;
  options["memory_budget"] = session.options_.memory_budget;
  options["time_limit"] = session.options_.time_limit.count();
  options["allow_newer_opset"] = session.options_.allow_newer_opset;
  // A subclass keeps its type and its attributes.
  return nb::make_tuple(origin_module().attr("restore_session"),
                        nb::make_tuple(self.type(), session.origin_.attr("content")(), options),
                        nb::getattr(self, "__dict__", nb::none()));
}

PythonStream::PythonStream(const PythonSession& session, nb::handle state)
    : stream_(open_stream(session.engine(), state)), runner_(SessionAccess::runner(stream_)) {}

}  // namespace tercel
