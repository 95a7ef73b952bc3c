// Functions of `tercel._core` for the project's own tests, benchmarks and docs. Only a build with
// TERCEL_BUILD_TESTS has them, so a wheel does not. tests/arm/stand_in has those that Arm's tests use.
#include "formats/dataset/data_set.h"
#include "formats/onnx/writer.h"
#include "graph/model_access.h"
#include "kernels/target.h"
#include "ops/registry.h"
#include "optimize/passes.h"
#include "optimize/write_back.h"
#include "runtime/program.h"
#include "sources.h"

namespace tercel {
namespace {

/// The operator types of the optimised program, in order.
nb::list step_types(const nb::bytes& bytes) {
  const Model model = Model::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  const Program program = compile(analyze(ModelAccess::definition(model)), /*threads=*/1, /*optimize=*/true);
  nb::list types;
  for (const Step& step : program.steps) types.append(python_text(step.node.op_type));
  return types;
}

/// The model as standard ONNX again, after the analysis and perhaps `simplify`.
nb::bytes written_back(const nb::bytes& bytes, bool simplified) {
  const Model model = Model::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  const ModelDef& original = ModelAccess::definition(model);
  Analysis analysis = analyze(original);
  if (simplified) simplify(analysis);
  const std::vector<std::byte> encoded = encode_model(write_back(std::move(analysis), original));
  return nb::bytes(encoded.data(), encoded.size());
}

/// (domain, newest opset, name, first opset) for each operator that a model can name.
nb::list operators_to_python() {
  nb::list rows;
  for (const auto& [domain, operators] : OpRegistry::instance().table()) {
    for (const auto& [name, definition] : operators) {
      rows.append(nb::make_tuple(python_text(domain), newest_opset(domain), python_text(name),
                                 definition.schema.since));
    }
  }
  return rows;
}

/// Streams the rows as `eval` does. Their count, and the sum of their last values, show that all were read.
nb::tuple scan_data_set(nb::handle path) {
  const DataSet data(path_from_python(path), {});
  double sum = 0;
  const ReadCounts counts = data.read({.mode = DataMode::Categorical, .labels = Labels(data.file_labels())},
                                      [&](const Row& row, double) { sum += row.features.back(); });
  return nb::make_tuple(counts.rows, sum);
}

}  // namespace

void bind_test_hooks(nb::module_& module) {
  using namespace nb::literals;
  module.def(
      "convert",
      [](nb::handle source, nb::handle target) {
        Model::load(path_from_python(source)).save(path_from_python(target));
      },
      "source"_a, "target"_a);
  module.def("steps", step_types, "model"_a);
  module.def("written_back", written_back, "model"_a, "simplified"_a);
  module.def("operators", operators_to_python);
  module.def("scan_data_set", scan_data_set);
  module.def("simd_targets", [] { return python_texts(simd_targets()); });
  module.def("integer_targets", [] { return python_texts(integer_targets()); });
  module.def(
      "use_simd_target",
      [](nb::handle name) {
        if (name.is_none()) return use_simd_target(std::nullopt);
        use_simd_target(utf8_of(name, "a target's name"));
      },
      "name"_a.none());
}

}  // namespace tercel
