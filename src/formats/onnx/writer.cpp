#include "formats/onnx/writer.h"

#include "base/atomic_file.h"
#include "base/error.h"
#include "formats/onnx/data_file_name.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/tensor_proto.h"
#include "formats/onnx/type_proto.h"
#include "graph/model_files.h"

namespace tercel {
namespace {

void write_graph_proto(WireWriter& writer, const Graph& graph);

void write_attribute_proto(WireWriter& writer, const Attribute& attribute) {
  writer.text(AttributeField::kName, attribute.name);
  if (attribute.kind != AttributeKind::Undefined) {
    // Only the list that suits the kind has anything in it.
    const FieldNumber field = AttributeField::kValue.at(static_cast<std::size_t>(attribute.kind));
    writer.floats(field, attribute.floats);
    writer.integers(field, attribute.ints);
    writer.texts(field, attribute.strings);
    writer.messages(field, attribute.tensors, write_tensor_proto);
    writer.messages(field, attribute.graphs, write_graph_proto);
    writer.messages(field, attribute.sparse_tensors, write_sparse_tensor_proto);
    writer.messages(field, attribute.types, write_type_proto);
    writer.integer(AttributeField::kKind, static_cast<std::int64_t>(attribute.kind));
  }
  writer.text(AttributeField::kReference, attribute.reference);
  writer.annotations(AttributeField::kAnnotations, attribute.annotations);
}

void write_node_proto(WireWriter& writer, const Node& node) {
  writer.texts(NodeField::kInput, node.inputs);
  writer.texts(NodeField::kOutput, node.outputs);
  writer.text(NodeField::kName, node.name);
  writer.text(NodeField::kOpType, node.op_type);
  writer.messages(NodeField::kAttribute, node.attributes, write_attribute_proto);
  writer.text(NodeField::kDomain, node.domain);
  writer.text(NodeField::kOverload, node.overload);
  writer.annotations(NodeField::kAnnotations, node.annotations);
}

void write_graph_proto(WireWriter& writer, const Graph& graph) {
  writer.messages(GraphField::kNode, graph.nodes, write_node_proto);
  writer.text(GraphField::kName, graph.name);
  writer.messages(GraphField::kInitializer, graph.initializers, write_tensor_proto);
  writer.messages(GraphField::kInput, graph.inputs, write_value_proto);
  writer.messages(GraphField::kOutput, graph.outputs, write_value_proto);
  writer.messages(GraphField::kValueInfo, graph.value_infos, write_value_proto);
  writer.messages(GraphField::kSparseInitializer, graph.sparse_initializers, write_sparse_tensor_proto);
  writer.annotations(GraphField::kAnnotations, graph.annotations);
}

void write_opset_proto(WireWriter& writer, const OpsetImport& opset) {
  writer.texts(OpsetField::kDomain, {&opset.domain, 1});
  writer.integer(OpsetField::kVersion, opset.version);
}

void write_function_proto(WireWriter& writer, const Function& function) {
  writer.text(FunctionField::kName, function.name);
  writer.texts(FunctionField::kInput, function.inputs);
  writer.texts(FunctionField::kOutput, function.outputs);
  writer.texts(FunctionField::kAttributeName, function.attribute_names);
  writer.messages(FunctionField::kNode, function.nodes, write_node_proto);
  writer.messages(FunctionField::kOpset, function.opsets, write_opset_proto);
  // ONNX's checker wants this field present even when it is empty.
  writer.texts(FunctionField::kDomain, {&function.domain, 1});
  writer.messages(FunctionField::kAttributeDefault, function.attribute_defaults, write_attribute_proto);
  writer.messages(FunctionField::kValueInfo, function.value_infos, write_value_proto);
  writer.text(FunctionField::kOverload, function.overload);
  writer.annotations(FunctionField::kAnnotations, function.annotations);
}

void write_model_proto(WireWriter& writer, const ModelDef& model) {
  writer.integer(ModelField::kIrVersion, model.ir_version);
  writer.text(ModelField::kProducerName, model.producer_name);
  writer.text(ModelField::kProducerVersion, model.producer_version);
  writer.text(ModelField::kDomain, model.domain);
  if (model.model_version != 0) writer.integer(ModelField::kModelVersion, model.model_version);
  writer.message(ModelField::kGraph, [&] { write_graph_proto(writer, model.graph); });
  writer.messages(ModelField::kOpset, model.opsets, write_opset_proto);
  writer.messages(ModelField::kFunction, model.functions, write_function_proto);
  writer.annotations(ModelField::kAnnotations, model.annotations);
}

std::size_t encoded_size(const ModelDef& model) {
  return WireWriter::measure([&](WireWriter& writer) { write_model_proto(writer, model); });
}

void stream_model(const ModelDef& model, AtomicFile& file) {
  read_in_place(model.source.files, [&] {
    WireWriter::write([&](WireWriter& writer) { write_model_proto(writer, model); },
                      [&](std::span<const std::byte> bytes) { file.write(bytes); });
  });
}

}  // namespace

std::vector<std::byte> encode_model(const ModelDef& model) {
  if (const std::size_t size = encoded_size(model); size > kLongestProtobuf) {
    fail(ErrorCode::Unsupported,
         "the model takes {} bytes, and ONNX allows 2 GB in one piece; save it to a file instead", size);
  }
  return read_in_place(model.source.files, [&] {
    return WireWriter::to_bytes([&](WireWriter& writer) { write_model_proto(writer, model); });
  });
}

std::optional<std::filesystem::path> save_binary_model(const ModelDef& model,
                                                       const std::filesystem::path& path,
                                                       std::size_t size_limit) {
  AtomicFile file(path);
  if (encoded_size(model) <= size_limit) {
    stream_model(model, file);
    file.commit();
    return std::nullopt;
  }
  std::filesystem::path data_path = data_file_for(path, files_of_model(model));
  AtomicFile data_file(data_path);
  ModelDef outline = model;
  read_in_place(model.source.files, [&] {
    store_external_data(outline, data_path.filename().string(),
                        [&](std::span<const std::byte> bytes) { data_file.write(bytes); });
  });
  if (const std::size_t size = encoded_size(outline); size > size_limit) {
    fail(ErrorCode::Unsupported,
         "cannot write {}: even without its weights the model takes {} bytes, and {} fit", path.string(),
         size, size_limit);
  }
  stream_model(outline, file);
  // Both are on the disk before either replaces its predecessor.
  file.finish();
  data_file.commit();
  file.commit();
  return data_path;
}

}  // namespace tercel
