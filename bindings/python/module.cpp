#include "arrays.h"
#include "data_sets.h"
#include "errors.h"
#include "keras_lite.h"
#include "profiles.h"
#include "session.h"
#include "test_hooks.h"

namespace tercel {
namespace {

/// As ONNX Runtime gives it: a size, a name or None for each axis, and no axes for an unknown rank.
nb::list declared_shape_to_python(const ValueSpec& spec) {
  nb::list shape;
  for (const Dimension& axis : spec.shape.value_or(std::vector<Dimension>())) {
    if (axis.size) {
      shape.append(*axis.size);
    } else {
      shape.append(axis.name.empty() ? nb::object(nb::none()) : python_text(axis.name));
    }
  }
  return shape;
}

nb::list specs_to_python(const std::vector<ValueSpec>& specs) {
  nb::list list;
  for (const ValueSpec& spec : specs) list.append(nb::cast(spec, nb::rv_policy::copy));
  return list;
}

void bind_value_spec(nb::module_& module) {
  nb::class_<ValueSpec>(module, "ValueSpec", "What a model declares about an input or an output.")
      .def_prop_ro("name", [](const ValueSpec& spec) { return python_text(spec.name); })
      .def_prop_ro("type", [](const ValueSpec& spec) { return python_text(spec.type); })
      .def_prop_ro("shape", declared_shape_to_python)
      .def("__repr__", [](nb::handle self) {
        return nb::str("ValueSpec(name={0.name!r}, type={0.type!r}, shape={0.shape!r})").format(self);
      });
}

void bind_session(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PythonSession> session(
      module, "Session", nb::is_weak_referenceable(),
      "A model made ready to run. Any number of threads may call run() at once.");
  session.attr("__module__") = "tercel";
  session
      .def(nb::init<nb::handle, int, bool>(), "path_or_bytes"_a.none(), "threads"_a = 0, "optimize"_a = true,
           "Loads a model from a path, or from bytes that hold binary ONNX or ONNX text.\n\n"
           "threads=0 means the physical cores that this process may use. optimize=False runs each\n"
           "operator as written, on its plain implementation.")
      .def("run", &PythonSession::run, "output_names"_a.none(), "input_feed"_a.none(),
           "Runs the model on a dict of inputs, and returns the named outputs (all for None) as a list.")
      .def(
          "get_inputs", [](const PythonSession& self) { return specs_to_python(self.engine().inputs()); },
          "The name, type and shape of each input that a run needs.")
      .def(
          "get_outputs", [](const PythonSession& self) { return specs_to_python(self.engine().outputs()); },
          "The name, type and shape of each output.");
}

}  // namespace
}  // namespace tercel

NB_MODULE(_core, module) {
  // A session that a daemon thread or a traceback still holds at exit is no fault to report.
  nanobind::set_leak_warnings(false);
  tercel::import_numpy();
  tercel::translate_errors_to_python();
  tercel::bind_value_spec(module);
  tercel::bind_session(module);
  tercel::bind_profiles(module);
  tercel::bind_keras_lite(module);
  tercel::bind_test_hooks(module);
  tercel::bind_data_sets(module);
  module.attr("__version__") = TERCEL_PYTHON_VERSION;
}
