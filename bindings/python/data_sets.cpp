#include "data_sets.h"

#include "arrays.h"
#include "base/error.h"
#include "formats/dataset/data_set.h"
#include "gil.h"
#include "sources.h"

namespace tercel {
namespace {

nb::object matrix_to_python(std::vector<double> values, std::int64_t rows) {
  const auto owner = std::make_shared<std::vector<double>>(std::move(values));
  return array_from_result(Tensor::borrow(std::as_writable_bytes(std::span(*owner)),
                                          {rows, std::ssize(*owner) / rows}, DataType::Float64, owner));
}

nb::list data_set_labels(nb::handle path) {
  const DataSet data(path_from_python(path), {});
  if (data.kind() != DataSet::Kind::Names) {
    fail(ErrorCode::InvalidArgument,
         "{}: expected a folder with a file for each label; one file is for "
         "mode='regression'",
         data.path().string());
  }
  return python_texts(data.file_labels());
}

/// The features, the targets or class indices, and a message for each thing that was left out.
nb::tuple read_data_set(nb::handle path, nb::handle mode, const nb::list& labels, std::int64_t maxlen,
                        nb::handle encoding) {
  std::vector<std::string> messages;
  const DataSet data(
      path_from_python(path),
      {.maxlen = maxlen,
       .encoding = utf8_of(encoding, "the encoding"),
       .on_note = [&](const std::string& note) { messages.push_back(note); },
       .on_bad_row = [&](const std::string& cause) { messages.push_back(cause + " (skipped)"); }});
  const RowRules rules{.mode = data_mode_named(utf8_of(mode, "the mode")),
                       .labels = Labels(utf8_of_each(labels, "a label"))};
  for (const std::string& name : rules.labels.names()) {
    if (!rules.labels.named(name)) fail(ErrorCode::InvalidArgument, "the label '{}' is given twice", name);
  }
  std::vector<double> features;
  std::vector<double> answers;
  const auto keep = [&](const Row& row, double) {
    features.insert(features.end(), row.features.begin(), row.features.end());
    answers.insert(answers.end(), row.targets.begin(), row.targets.end());
    if (row.targets.empty()) answers.push_back(static_cast<double>(row.label));
  };
  const std::int64_t rows = without_gil([&] { return data.read(rules, keep).rows; });
  return nb::make_tuple(matrix_to_python(std::move(features), rows),
                        matrix_to_python(std::move(answers), rows), python_texts(messages));
}

}  // namespace

void bind_data_sets(nb::module_& module) {
  module.def("data_set_labels", data_set_labels);
  module.def("read_data_set", read_data_set);
}

}  // namespace tercel
