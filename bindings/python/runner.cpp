#include "runner.h"

#include "arrays.h"
#include "base/error.h"
#include "errors.h"
#include "gil.h"
#include "values.h"

namespace tercel {
namespace {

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

std::map<std::string, Value> inputs_from_python(const Runner& runner, nb::handle feeds, std::string_view what,
                                                std::vector<nb::object>& owners) {
  if (!nb::hasattr(feeds, "items")) fail_python_type(what, "a dict from names to values", feeds);

  std::map<std::string, Value> inputs;
  for (const nb::handle item : owned(PyMapping_Items(feeds.ptr()))) {
    const std::string name = utf8_of(nb::object(item[0]), "an input's name");
    const ValueDecl* declared = runner.find_input(name);
    const std::string type = declared ? type_text(declared->type) : "";
    nb::object& object = owners.emplace_back(item[1]);
    inputs[name] = converted_input(name, type, [&] { return value_from_python(object, type); });
  }
  return inputs;
}

PythonRunner::PythonRunner(Runner& runner)
    : runner_(runner),
      only_tensors_(are_all_tensors(runner.inputs()) && are_all_tensors(runner.outputs())),
      input_names_(interned_names(runner.inputs())),
      output_positions_(positions_by_name(runner.outputs())) {}

nb::object PythonRunner::run(nb::handle output_names, nb::handle feeds) const {
  if (nb::object results = run_arrays(output_names, feeds); results.is_valid()) return results;
  return run_values(output_names, feeds);
}

std::optional<SmallVector<std::size_t>> PythonRunner::find_outputs(nb::handle names) const {
  SmallVector<std::size_t> positions;
  if (names.is_none()) {
    for (std::size_t i = 0; i < runner_.outputs().size(); ++i) positions.push_back(i);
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

nb::object PythonRunner::run_arrays(nb::handle output_names, nb::handle feeds) const {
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
    const ValueSpec& spec = runner_.inputs()[i];
    inputs[i] = converted_input(spec.name, spec.type, [&] { return tensor_over_array(arrays[i]); });
  }
  if (nb::object results = run_as_before(inputs, *positions); results.is_valid()) return results;
  const std::vector<Tensor> outputs =
      without_gil([&] { return runner_.run(std::vector<Tensor>(inputs.begin(), inputs.end())); });

  nb::object results = owned(PyList_New(std::ssize(*positions)));
  for (std::size_t i = 0; i < positions->size(); ++i) {
    PyList_SET_ITEM(results.ptr(), i, array_from_result(outputs[(*positions)[i]]).release().ptr());
  }
  return results;
}

nb::object PythonRunner::run_as_before(std::span<const Tensor> inputs,
                                       const SmallVector<std::size_t>& positions) const {
  SmallVector<nb::object, 4> outputs(runner_.outputs().size());
  const auto place_output = [&](std::size_t i, DataType type, const Shape& shape) {
    outputs[i] = new_array(type, shape);
    return array_memory(outputs[i]);
  };
  const auto do_long_run = [](FunctionRef<void()> run) { without_gil(run); };
  if (!runner_.run_as_before(inputs, {place_output, do_long_run})) return {};

  nb::object results = owned(PyList_New(std::ssize(positions)));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    PyList_SET_ITEM(results.ptr(), i, outputs[positions[i]].release().ptr());
  }
  return results;
}

nb::object PythonRunner::run_values(nb::handle output_names, nb::handle feeds) const {
  const std::vector<std::string> names = output_names_from_python(output_names);
  std::vector<nb::object> owners;
  const std::map<std::string, Value> inputs = inputs_from_python(runner_, feeds, "input_feed", owners);
  const std::vector<Value> outputs = without_gil([&] { return runner_.run_named(inputs, names); });

  nb::list results;
  for (const Value& output : outputs) results.append(value_to_python(output));
  return results;
}

}  // namespace tercel
