#include "session.h"

#include <unordered_set>

#include "arrays.h"
#include "base/error.h"
#include "base/file_pages.h"
#include "base/input_file.h"
#include "errors.h"
#include "gil.h"
#include "graph/model_access.h"
#include "graph/signature.h"
#include "runtime/session_access.h"
#include "sources.h"
#include "values.h"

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

std::vector<nb::object> interned_names(const std::vector<ValueSpec>& specs) {
  std::vector<nb::object> names;
  for (const ValueSpec& spec : specs) {
    PyObject* name = python_text(spec.name).release().ptr();
    PyUnicode_InternInPlace(&name);
    names.push_back(nb::steal(name));
  }
  return names;
}

/// Of two with one name, the first counts.
nb::dict positions_by_name(const std::vector<ValueSpec>& specs) {
  const std::vector<nb::object> names = interned_names(specs);
  nb::dict positions;
  for (std::size_t i = names.size(); i-- > 0;) positions[names[i]] = i;
  return positions;
}

bool are_all_tensors(const std::vector<ValueSpec>& specs) {
  return std::all_of(specs.begin(), specs.end(),
                     [](const ValueSpec& spec) { return spec.element_type != DataType::Undefined; });
}

std::vector<std::string> output_names_from_python(nb::handle names) {
  if (names.is_none()) return {};
  if (PyUnicode_Check(names.ptr()) || !nb::isinstance<nb::iterable>(names)) {
    fail_python_type("output_names", "a list of names or None", names);
  }
  return utf8_of_each(names, "an output's name");
}

/// The declared type of the input `name`, or nothing if the model has no such input.
std::string_view declared_input_type(const Session& session, std::span<const ValueSpec> with_defaults,
                                     std::string_view name) {
  if (const ValueSpec* spec = SessionAccess::find_input(session, name)) return spec->type;
  for (const ValueSpec& spec : with_defaults) {
    if (spec.name == name) return spec.type;
  }
  return {};
}

template <class Convert>
auto converted_input(std::string_view name, std::string_view type, const Convert& convert) {
  const auto context = [&] {
    return type.empty() ? fmt::format("input '{}'", name) : fmt::format("input '{}' takes {}", name, type);
  };
  try {
    return convert();
  } catch (const Error& error) {
    rethrow_in(context(), error);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    fail(ErrorCode::InvalidArgument, "{}: {}", context(), nb::str(error.value()).c_str());
  }
}

}  // namespace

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

std::map<std::string, Value> inputs_from_python(const Session& session,
                                                std::span<const ValueSpec> with_defaults, nb::handle feeds,
                                                std::string_view what, std::vector<nb::object>& owners) {
  if (!nb::hasattr(feeds, "items")) fail_python_type(what, "a dict from names to values", feeds);

  std::map<std::string, Value> inputs;
  for (const nb::handle item : owned(PyMapping_Items(feeds.ptr()))) {
    const std::string name = utf8_of(nb::object(item[0]), "an input's name");
    const std::string_view type = declared_input_type(session, with_defaults, name);
    nb::object& object = owners.emplace_back(item[1]);
    inputs[name] = converted_input(name, type, [&] { return value_from_python(object, type); });
  }
  return inputs;
}

void warn_in_python(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", warning.c_str()) < 0) throw nb::python_error();
  }
}

PythonSession::PythonSession(nb::handle path_or_bytes, const SessionOptions& options)
    : options_(options),
      origin_(origin_module().attr("Origin")()),
      session_(open(path_or_bytes)),
      only_tensors_(are_all_tensors(session_.inputs()) && are_all_tensors(session_.outputs())),
      input_names_(interned_names(session_.inputs())),
      output_positions_(positions_by_name(session_.outputs())) {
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

nb::object PythonSession::run(nb::handle output_names, nb::handle feeds) const {
  if (nb::object results = run_arrays(output_names, feeds); results.is_valid()) return results;
  return run_values(output_names, feeds);
}

std::optional<SmallVector<std::size_t>> PythonSession::find_outputs(nb::handle names) const {
  SmallVector<std::size_t> positions;
  if (names.is_none()) {
    for (std::size_t i = 0; i < session_.outputs().size(); ++i) positions.push_back(i);
    return positions;
  }
  if (!PyList_CheckExact(names.ptr()) || PyList_GET_SIZE(names.ptr()) == 0) return std::nullopt;
  for (const nb::handle name : nb::borrow<nb::list>(names)) {
    if (!PyUnicode_CheckExact(name.ptr())) return std::nullopt;
    PyObject* found = PyDict_GetItem(output_positions_.ptr(), name.ptr());
    if (!found) return std::nullopt;
    const std::size_t position = PyLong_AsSize_t(found);
    if (std::find(positions.begin(), positions.end(), position) != positions.end()) return std::nullopt;
    positions.push_back(position);
  }
  return positions;
}

nb::object PythonSession::run_arrays(nb::handle output_names, nb::handle feeds) const {
  if (!only_tensors_ || !PyDict_CheckExact(feeds.ptr())) return {};
  if (PyDict_GET_SIZE(feeds.ptr()) != std::ssize(input_names_)) return {};
  const auto positions = find_outputs(output_names);
  if (!positions) return {};

  // Our own references: once the GIL is released, another thread may empty the dict.
  SmallVector<nb::object, 4> arrays(input_names_.size());
  SmallVector<Tensor, 3> inputs(arrays.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = nb::borrow(PyDict_GetItem(feeds.ptr(), input_names_[i].ptr()));
    if (!arrays[i].is_valid() || !is_numpy_array(arrays[i])) return {};
    const ValueSpec& spec = session_.inputs()[i];
    inputs[i] = converted_input(spec.name, spec.type, [&] { return tensor_over_array(arrays[i]); });
  }
  if (nb::object results = run_as_before(inputs, *positions); results.is_valid()) return results;
  const std::vector<Tensor> outputs =
      without_gil([&] { return session_.run(std::vector<Tensor>(inputs.begin(), inputs.end())); });

  nb::object results = owned(PyList_New(std::ssize(*positions)));
  for (std::size_t i = 0; i < positions->size(); ++i) {
    PyList_SET_ITEM(results.ptr(), i, array_from_result(outputs[(*positions)[i]]).release().ptr());
  }
  return results;
}

nb::object PythonSession::run_as_before(std::span<const Tensor> inputs,
                                        const SmallVector<std::size_t>& positions) const {
  SmallVector<nb::object, 4> outputs(session_.outputs().size());
  const auto place_output = [&](std::size_t i, DataType type, const Shape& shape) {
    outputs[i] = new_array(type, shape);
    return array_memory(outputs[i]);
  };
  const auto do_long_run = [](FunctionRef<void()> run) { without_gil(run); };
  if (!SessionAccess::run_as_before(session_, inputs, {place_output, do_long_run})) return {};

  nb::object results = owned(PyList_New(std::ssize(positions)));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    PyList_SET_ITEM(results.ptr(), i, outputs[positions[i]].release().ptr());
  }
  return results;
}

nb::object PythonSession::run_values(nb::handle output_names, nb::handle feeds) const {
  const std::vector<std::string> names = output_names_from_python(output_names);
  std::vector<nb::object> owners;
  const std::map<std::string, Value> inputs =
      inputs_from_python(session_, inputs_with_defaults_, feeds, "input_feed", owners);
  const std::vector<Value> outputs = without_gil([&] { return session_.run_named(inputs, names); });

  nb::list results;
  for (const Value& output : outputs) results.append(value_to_python(output));
  return results;
}

}  // namespace tercel
