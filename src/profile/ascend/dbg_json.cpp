#include "profile/ascend/dbg_json.h"

#include "profile/ascend/ge_names.h"

namespace tercel {
namespace {

void write_dbg_text(const std::optional<std::string>& text, JsonWriter& json) {
  text ? json.string(*text) : json.null();
}

void write_dbg_shape(const std::optional<std::vector<std::int64_t>>& shape, JsonWriter& json) {
  if (!shape) return json.null();
  json.list(*shape, [&](std::int64_t size) { json.integer(size); });
}

void write_dbg_encoding(const std::string& prefix, std::int32_t data_type, std::int32_t packed,
                        JsonWriter& json) {
  const GeFormat format = unpack_ge_format(packed);
  json.key(prefix + "type").string(ge_data_type_name(data_type));
  json.key(prefix + "format").string(format.name);
  json.key(prefix + "sub_format").integer(format.sub_format);
  json.key(prefix + "c0");
  format.c0 ? json.integer(*format.c0) : json.null();
}

void write_dbg_tensors(std::span<const DbgTensor> tensors, JsonWriter& json) {
  json.objects(tensors, [&](const DbgTensor& tensor) {
    write_dbg_encoding("", tensor.data_type, tensor.format, json);
    write_dbg_shape(tensor.shape, json.key("shape"));
    json.key("address_type").string(ge_address_type_name(tensor.address_type));
    json.key("address").unsigned_integer(tensor.address);
    json.key("offset").unsigned_integer(tensor.offset);
    json.key("bytes").unsigned_integer(tensor.bytes);
    write_dbg_shape(tensor.original_shape, json.key("original_shape"));
    if (!tensor.origin) return;
    write_dbg_encoding("original_", tensor.origin->data_type, tensor.origin->format, json);
    json.key("original_index").integer(tensor.origin->index);
    write_dbg_text(tensor.origin->name, json.key("original_name"));
  });
}

void write_dbg_regions(std::span<const DbgRegion> regions, std::string (*kind_name)(std::int32_t),
                       JsonWriter& json) {
  json.objects(regions, [&](const DbgRegion& region) {
    json.key("kind").string(kind_name(region.kind));
    json.key("address").unsigned_integer(region.address);
    json.key("bytes").unsigned_integer(region.bytes);
  });
}

void write_dbg_operator(const DbgOperator& op, JsonWriter& json) {
  write_dbg_text(op.name, json.key("name"));
  write_dbg_text(op.type, json.key("type"));
  json.key("task_id").integer(op.task_id);
  json.key("stream_id").integer(op.stream_id);
  json.key("logical_stream_id").integer(op.logical_stream_id);
  json.key("task_type").string(dbg_task_type_name(op.task_type));
  json.key("blocks").integer(op.blocks);
  json.key("multi_op").boolean(op.is_multi_op);
  json.key("original_names").list(op.original_names, [&](const std::string& name) { json.string(name); });
  write_dbg_text(op.l1_subgraph, json.key("l1_subgraph"));
  write_dbg_tensors(op.inputs, json.key("inputs"));
  write_dbg_tensors(op.outputs, json.key("outputs"));
  write_dbg_regions(op.workspaces, dbg_workspace_kind_name, json.key("workspaces"));
  write_dbg_regions(op.buffers, dbg_buffer_kind_name, json.key("buffers"));
  json.key("memory").objects(op.memory, [&](const DbgMemory& memory) {
    json.key("input").unsigned_integer(memory.input);
    json.key("output").unsigned_integer(memory.output);
    json.key("weight").unsigned_integer(memory.weight);
    json.key("workspace").unsigned_integer(memory.workspace);
    json.key("total").unsigned_integer(memory.total);
  });
}

}  // namespace

void write_json(const DbgFile& file, JsonWriter& json) {
  json.object([&] {
    json.key("version").integer(file.version);
    json.key("model_name").string(file.model_name);
    json.key("declared_operators").integer(file.declared_operators);
    json.key("operators").objects(file.operators, [&](const DbgOperator& op) {
      write_dbg_operator(op, json);
    });
  });
}

}  // namespace tercel
