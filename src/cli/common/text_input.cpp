#include "cli/common/text_input.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "eval/input_layout.h"
#include "formats/dataset/data_set.h"

namespace tercel {
namespace {

/// A regression file's rows serve too, if their features alone are what the model takes.
RowRules text_input_rules(const DataSet& data, const ValueSpec& input) {
  RowRules rules{.size = {InputLayout::fixed_length(input)}};
  data.preview([&](const Record&, const RowSize& usual) {
    if (usual.features == rules.size.features) rules.mode = DataMode::Regression;
    return false;
  });
  if (rules.mode) report_note(data.path().string() + ": the targets at the ends of the rows are left out");
  return rules;
}

}  // namespace

Tensor read_text_input(const std::string& path, const ValueSpec& input) {
  const DataSet data(path, {.on_note = report_note});
  std::optional<InputLayout> layout;
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  const ReadCounts counts = data.read(text_input_rules(data, input), [&](const Row& row, double) {
    if (!layout) layout.emplace(input, std::ssize(row.features));
    const std::size_t start = bytes->size();
    bytes->resize(start + row.features.size() * element_size(layout->type()));
    store_row(row.features, layout->type(), bytes->data() + start);
  });
  if (!layout) fail(ErrorCode::Internal, "{} was read without a row", path);
  if (layout->fixed_batch() > 0 && layout->fixed_batch() != counts.rows) {
    fail(ErrorCode::InvalidArgument, "{} has {}, but input '{}' takes exactly {} in a run", path,
         counted(counts.rows, "row"), input.name, layout->fixed_batch());
  }
  return Tensor::borrow(std::span(*bytes), layout->shape_for(counts.rows), layout->type(), bytes);
}

}  // namespace tercel
