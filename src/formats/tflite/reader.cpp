#include "formats/tflite/reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/tflite/metadata.h"
#include "formats/tflite/operator_names.h"
#include "formats/tflite/options.h"

namespace tercel {
namespace {

DataType tflite_type(int code) {
  using enum DataType;
  constexpr DataType kTypes[] = {Float32,   Float16,   Int32,  UInt8,   Int64,      String, Bool,
                                 Int16,     Complex64, Int8,   Float64, Complex128, UInt64, Undefined,
                                 Undefined, UInt32,    UInt16, Int4,    BFloat16,   Int2,   UInt4};
  return code < std::ssize(kTypes) ? kTypes[code] : Undefined;
}

/// A union of vectors, whose tag is at `id`.
std::vector<std::int64_t> read_sparse_indices(const FlatTable& level, int id, std::string_view name) {
  const std::optional<FlatTable> vector = level.table(id + 1, name);
  switch (vector ? level.scalar<std::uint8_t>(id, name).value_or(0) : 0) {
    case 1: return vector->numbers<std::int32_t>(0, "values");
    case 2: return vector->numbers<std::uint16_t>(0, "values");
    case 3: return vector->numbers<std::uint8_t>(0, "values");
    default: return {};
  }
}

TfliteSparsity read_sparsity(const FlatTable& table) {
  TfliteSparsity sparsity{table.numbers<std::int32_t>(0, "traversal order"),
                          table.numbers<std::int32_t>(1, "block map")};
  table.for_each_table(2, "level", [&](const FlatTable& level) {
    TfliteSparseLevel& read = sparsity.levels.emplace_back();
    read.dense_size = level.scalar<std::int32_t>(1, "size").value_or(0);
    if (level.scalar<std::uint8_t>(0, "format").value_or(0) == 0) return;
    read.segments = read_sparse_indices(level, 2, "segments");
    read.indices = read_sparse_indices(level, 4, "indices");
    if (read.segments.empty()) level.fail_damaged("it is compressed, but has no segments");
  });
  return sparsity;
}

/// `lowest` is -1 where a tensor may be left out.
std::vector<std::int64_t> read_tensor_indices(const FlatTable& table, int id, std::string_view name,
                                              const TfliteSubgraph& subgraph, std::int64_t lowest = 0) {
  std::vector<std::int64_t> indices = table.numbers<std::int32_t>(id, name);
  for (const std::int64_t index : indices) {
    if (index < lowest || index >= std::ssize(subgraph.tensors))
      table.fail_damaged(fmt::format("its {} name tensor {}, of {}", name, index, subgraph.tensors.size()));
  }
  return indices;
}

class TfliteReader {
 public:
  explicit TfliteReader(std::span<const std::byte> bytes)
      : file_(bytes), root_(FlatTable::root(bytes, "the model")) {}

  TfliteModel read() {
    constexpr std::uint32_t kSchemaVersion = 3;
    if (const std::uint32_t version = root_.scalar<std::uint32_t>(0, "version").value_or(0);
        version != kSchemaVersion)
      fail(ErrorCode::Unsupported, "it has version {} of TensorFlow Lite's schema, and Tercel reads 3",
           version);
    TfliteModel model{.description = root_.text(3, "description"), .file_bytes = file_.size()};
    root_.for_each_table(4, "buffer",
                         [&](const FlatTable& table) { buffers_.push_back(read_buffer(table)); });
    root_.for_each_table(1, "operator code",
                         [&](const FlatTable& table) { kinds_.push_back(read_kind(table)); });
    root_.for_each_table(2, "subgraph",
                         [&](const FlatTable& table) { model.subgraphs.push_back(read_subgraph(table)); });
    if (model.subgraphs.empty()) root_.fail_damaged("it has no subgraph");
    root_.for_each_table(7, "signature", [&](const FlatTable& table) { read_signature(table, model); });
    std::span<const std::byte> metadata;
    root_.for_each_table(6, "metadata entry", [&](const FlatTable& table) {
      if (table.text(0, "name") == "TFLITE_METADATA") metadata = buffer_of(table, 1);
    });
    if (!metadata.empty()) model.metadata = read_tflite_metadata(metadata, file_);
    return model;
  }

 private:
  /// Bytes that may be in a vector, or else after the FlatBuffer. The offset and the size follow `offset_id`.
  std::span<const std::byte> inline_or_appended(const FlatTable& table, int vector_id, int offset_id) const {
    const std::span<const std::byte> inside = table.bytes(vector_id, "data");
    const std::uint64_t offset = table.scalar<std::uint64_t>(offset_id, "offset").value_or(0);
    if (!inside.empty() || offset <= 1) return inside;
    const std::uint64_t size = table.scalar<std::uint64_t>(offset_id + 1, "size").value_or(0);
    if (offset > file_.size() || size > file_.size() - offset)
      table.fail_damaged(
          fmt::format("it has {} bytes at byte {}, but the file has {}", size, offset, file_.size()));
    return file_.subspan(offset, size);
  }

  std::span<const std::byte> read_buffer(const FlatTable& table) const {
    return inline_or_appended(table, 0, 1);
  }

  std::span<const std::byte> buffer_of(const FlatTable& table, int id) const {
    const std::uint32_t index = table.scalar<std::uint32_t>(id, "buffer").value_or(0);
    if (index < buffers_.size()) return buffers_[index];
    if (index != 0) table.fail_damaged(fmt::format("it names buffer {}, of {}", index, buffers_.size()));
    return {};
  }

  static TfliteOperator read_kind(const FlatTable& table) {
    constexpr std::int32_t kCustom = 32;
    // Old files have only the byte, and new ones put 127 there for any larger code.
    const std::int32_t code = std::max<std::int32_t>(table.scalar<std::int8_t>(0, "code").value_or(0),
                                                     table.scalar<std::int32_t>(3, "code").value_or(0));
    return {.type = code == kCustom ? table.text(1, "name") : builtin_operator_name(code),
            .is_custom = code == kCustom,
            .version = table.scalar<std::int32_t>(2, "version").value_or(1)};
  }

  TfliteTensor read_tensor(const FlatTable& table) const {
    if (table.scalar<std::uint32_t>(10, "external buffer").value_or(0) != 0)
      fail(ErrorCode::Unsupported, "{}: its weights are in another file; convert the model with them inside",
           table.place());
    TfliteTensor tensor{.name = table.text(3, "name"),
                        .type = tflite_type(table.scalar<std::uint8_t>(1, "type").value_or(0)),
                        .shape = table.numbers<std::int32_t>(0, "shape"),
                        .shape_signature = table.numbers<std::int32_t>(7, "shape signature"),
                        .data = buffer_of(table, 2),
                        .is_variable = table.scalar<std::uint8_t>(5, "variable flag").value_or(0) != 0};
    if (const std::optional<FlatTable> sparsity = table.table(6, "sparsity"))
      tensor.sparsity = read_sparsity(*sparsity);
    if (const std::optional<FlatTable> quantization = table.table(4, "quantization")) {
      tensor.scales = quantization->numbers<float, float>(2, "scales");
      tensor.zero_points = quantization->numbers<std::int64_t>(3, "zero points");
      tensor.has_quantization_details = quantization->scalar<std::uint8_t>(4, "details").value_or(0) != 0;
      tensor.quantized_axis = quantization->scalar<std::int32_t>(6, "axis").value_or(0);
    }
    return tensor;
  }

  TfliteOperator read_operator(const FlatTable& table, const TfliteSubgraph& subgraph) const {
    const std::uint32_t kind = table.scalar<std::uint32_t>(0, "operator code").value_or(0);
    if (kind >= kinds_.size())
      table.fail_damaged(fmt::format("it names operator code {}, of {}", kind, kinds_.size()));
    table.spend(kinds_[kind].type.size());
    TfliteOperator op = kinds_[kind];
    op.inputs = read_tensor_indices(table, 1, "inputs", subgraph, -1);
    op.outputs = read_tensor_indices(table, 2, "outputs", subgraph);
    op.options = read_builtin_options(table);
    op.custom_options = inline_or_appended(table, 5, 9);
    return op;
  }

  TfliteSubgraph read_subgraph(const FlatTable& table) const {
    TfliteSubgraph subgraph{.name = table.text(4, "name")};
    table.for_each_table(0, "tensor",
                         [&](const FlatTable& each) { subgraph.tensors.push_back(read_tensor(each)); });
    subgraph.inputs = read_tensor_indices(table, 1, "inputs", subgraph);
    subgraph.outputs = read_tensor_indices(table, 2, "outputs", subgraph);
    table.for_each_table(3, "operator", [&](const FlatTable& each) {
      subgraph.operators.push_back(read_operator(each, subgraph));
    });
    return subgraph;
  }

  static void read_signature(const FlatTable& table, TfliteModel& model) {
    if (table.scalar<std::uint32_t>(4, "subgraph").value_or(0) != 0 || !model.output_names.empty()) return;
    const auto read_names = [&](int id, std::string_view noun, auto& names) {
      table.for_each_table(id, noun, [&](const FlatTable& entry) {
        names.emplace(entry.scalar<std::uint32_t>(1, "tensor").value_or(0), entry.text(0, "name"));
      });
    };
    read_names(0, "input", model.input_names);
    read_names(1, "output", model.output_names);
  }

  std::span<const std::byte> file_;
  FlatTable root_;
  std::vector<std::span<const std::byte>> buffers_;
  /// For each operator code, an operator that has only its type.
  std::vector<TfliteOperator> kinds_;
};

}  // namespace

bool is_tflite(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && as_text(bytes).substr(4, 4) == "TFL3";
}

TfliteModel read_tflite(std::span<const std::byte> bytes) { return TfliteReader(bytes).read(); }

}  // namespace tercel
