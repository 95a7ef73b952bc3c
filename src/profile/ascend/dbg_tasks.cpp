#include <fmt/ranges.h>

#include <utility>

#include "base/text.h"
#include "profile/ascend/dbg_file.h"
#include "profile/ascend/ge_names.h"

namespace tercel {
namespace {

TensorTexts dbg_tensor_texts(std::span<const DbgTensor> tensors, TextPool& texts) {
  if (tensors.empty()) return {};
  std::vector<std::string> shapes;
  std::vector<std::string> types;
  std::vector<std::string> formats;
  for (const DbgTensor& tensor : tensors) {
    if (tensor.shape) shapes.push_back(fmt::to_string(fmt::join(*tensor.shape, ",")));
    types.push_back(ge_data_type_name(tensor.data_type));
    formats.push_back(ge_format_text(tensor.format));
  }
  // In a list, a missing shape would look like a scalar's.
  return {.shapes = shapes.size() == tensors.size() ? texts.add(join(shapes, ";")) : TextId::Unknown,
          .types = texts.add(join(types, ";")),
          .formats = texts.add(join(formats, ";"))};
}

TaskRow task_of_dbg_operator(const DbgOperator& op, TextPool& texts) {
  const auto label = [&](const std::string& text) {
    return text.empty() ? TextId::Unknown : texts.add(text);
  };
  TaskRow task = {.name = label(op.name.value_or("")),
                  .type = label(op.type.value_or("")),
                  .core = label(dbg_task_type_name(op.task_type)),
                  .sources = label(join(op.original_names, "\n")),
                  // The compiler writes this file for no model with dynamic shapes.
                  .state = ShapeState::Static,
                  .stream = op.logical_stream_id,
                  .task_id = op.task_id,
                  .inputs = dbg_tensor_texts(op.inputs, texts),
                  .outputs = dbg_tensor_texts(op.outputs, texts)};
  // Only plain kernels record their blocks.
  if (op.blocks != 0) task.blocks = op.blocks;
  return task;
}

}  // namespace

void add_dbg_tasks(std::shared_ptr<const DbgFile> file, TaskTable& table) {
  for (const DbgOperator& op : file->operators) table.tasks.push_back(task_of_dbg_operator(op, table.texts));
  table.dbg_files.push_back(std::move(file));
}

}  // namespace tercel
