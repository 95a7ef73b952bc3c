#include "cli/common/text_input.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "eval/input_layout.h"
#include "formats/dataset/data_set.h"
#include "jobs/scoring.h"

namespace tercel {
namespace {

/// A regression file's rows serve too, if their features alone are what the model takes.
RowRules text_input_rules(const DataSet& data, const ValueSpec& input) {
  RowRules rules{.size = {InputLayout::fixed_length(input)}};
  const std::int64_t maxlen = data.options().maxlen;
  if (maxlen > 0) check_maxlen(InputLayout(input, maxlen), input, maxlen);
  if (data.kind() == DataSet::Kind::Table) return rules;
  data.preview([&](const Record&, const RowSize& usual) {
    if (usual.features == rules.size.features || (maxlen > 0 && usual.features > 1))
      rules.mode = DataMode::Regression;
    return false;
  });
  if (rules.mode) report_note(data.path().string() + ": the targets at the ends of the rows are left out");
  return rules;
}

}  // namespace

std::vector<Tensor> read_text_input(const std::string& path, const ValueSpec& input,
                                    const DataOptions& options) {
  const DataSet data(path, options);
  std::optional<InputLayout> layout;
  const auto bytes = std::make_shared<std::vector<std::byte>>();
  const ReadCounts counts = data.read(text_input_rules(data, input), [&](const Row& row, double) {
    if (!layout) layout.emplace(input, std::ssize(row.features));
    const std::size_t start = bytes->size();
    bytes->resize(start + row.features.size() * element_size(layout->type()));
    store_row(row.features, layout->type(), bytes->data() + start);
  });
  if (!layout) fail(ErrorCode::Internal, "{} was read without a row", path);
  tell_of_changed_rows(counts, options, console_remarks());
  if (layout->fixed_batch() > 1 && layout->fixed_batch() != counts.rows) {
    fail(ErrorCode::InvalidArgument, "{} has {}, but input '{}' takes exactly {} in a run", path,
         counted(counts.rows, "row"), input.name, layout->fixed_batch());
  }
  const std::int64_t rows = layout->fixed_batch() == 1 ? 1 : counts.rows;
  const std::size_t size = bytes->size() / counts.rows * rows;
  std::vector<Tensor> batches;
  for (std::size_t start = 0; start < bytes->size(); start += size) {
    batches.push_back(Tensor::borrow(std::span(*bytes).subspan(start, size), layout->shape_for(rows),
                                     layout->type(), bytes));
  }
  return batches;
}

}  // namespace tercel
