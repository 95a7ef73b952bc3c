#include "arrays.h"
#include "data_sets.h"
#include "errors.h"
#include "gil.h"
#include "jobs.h"
#include "keras_lite.h"
#include "profiles.h"
#include "session.h"

namespace tercel {

#ifdef TERCEL_TEST_HOOKS
/// In tests/hooks/.
void bind_test_hooks(nb::module_& module);
#endif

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

template <class Self>
void bind_runner(nb::class_<Self>& type) {
  using namespace nb::literals;
  type.def(
          "run",
          [](const Self& self, nb::handle names, nb::handle feeds) {
            return self.runner().run(names, feeds);
          },
          "output_names"_a.none(), "input_feed"_a.none(),
          "Runs the model on a dict of inputs, and returns the named outputs (all for None) as a list.")
      .def(
          "get_inputs", [](const Self& self) { return specs_to_python(self.runner().engine().inputs()); },
          "The name, type and shape of each input that a run needs.")
      .def(
          "get_outputs", [](const Self& self) { return specs_to_python(self.runner().engine().outputs()); },
          "The name, type and shape of each output.");
}

void bind_session(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PythonSession> session(
      module, "Session", nb::is_weak_referenceable(),
      "A model made ready to run. Any number of threads may call run() at once.");
  session.attr("__module__") = "tercel";
  session
      .def(
          "__init__",
          [](PythonSession* self, nb::handle model, int threads, bool optimize, std::int64_t memory_budget,
             double time_limit, bool allow_newer_opset) {
            new (self) PythonSession(model, {threads, optimize, memory_budget,
                                             std::chrono::duration<double>(time_limit), allow_newer_opset});
          },
          "path_or_bytes"_a.none(), "threads"_a = 0, "optimize"_a = true, nb::kw_only(),
          "memory_budget"_a = 0, "time_limit"_a = 0.0, "allow_newer_opset"_a = false,
          "Loads a model from a path, from bytes, from an onnx.ModelProto or from ONNX text.\n\n"
          "threads=0 means the physical cores that this process may use. optimize=False runs each\n"
          "operator as written, on its plain implementation. memory_budget is in bytes; 0 means what\n"
          "the machine has to spare. time_limit is in seconds for each run; 0 means none.\n"
          "allow_newer_opset=True runs an opset newer than Tercel knows as the newest that it knows.")
      .def(
          "cancel", [](const PythonSession& self) { self.engine().cancel(); },
          "Makes the runs in progress raise CancelledError. It does not wait, and later runs are not "
          "affected.")
      .def("__reduce__", &PythonSession::reduce)
      .def("_metadata", &PythonSession::metadata)
      .def("_inputs_with_defaults",
           [](const PythonSession& self) { return specs_to_python(self.inputs_with_defaults()); })
      .def(
          "stream", [](const PythonSession& self, nb::handle state) { return new PythonStream(self, state); },
          "state"_a = nb::none(),
          "A Stream from a fresh start, which carries the model's state from step to step.\n\n"
          "state adds to what the model declares: for each input, the output that gives its next value.");
  bind_runner(session);
}

void bind_stream(nb::module_& module) {
  nb::class_<PythonStream> stream(
      module, "Stream", "Steps of a model with state, from Session.stream(). For one thread at a time.");
  stream.attr("__module__") = "tercel";
  stream.def("reset", &PythonStream::reset, "Makes the next step start afresh.");
  stream.def("truncate", &PythonStream::truncate, nb::arg("length"),
             "Cuts a cache of keys and values back to its first length positions.");
  bind_runner(stream);
}

}  // namespace
}  // namespace tercel

NB_MODULE(_core, module) {
  // A session that a daemon thread or a traceback still holds at exit is no fault to report.
  nanobind::set_leak_warnings(false);
  tercel::import_numpy();
  tercel::track_main_thread();
  tercel::translate_errors_to_python();
  tercel::bind_value_spec(module);
  tercel::bind_stream(module);
  tercel::bind_session(module);
  tercel::bind_profiles(module);
  tercel::bind_jobs(module);
  tercel::bind_keras_lite(module);
  tercel::bind_data_sets(module);
#ifdef TERCEL_TEST_HOOKS
  tercel::bind_test_hooks(module);
#endif
  module.attr("__version__") = TERCEL_PYTHON_VERSION;
}
