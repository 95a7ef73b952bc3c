// After a head of 8 bytes come fields, each a tag, a length and a payload. A payload may be a list of
// records, and a record ends in fields of the next level: the file's, an operator's, a tensor's.
#include "profile/ascend/dbg_file.h"

#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace tercel {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint32_t kDbgMagic = 0x5A5A5A5A;

enum class DbgFileTag : std::uint32_t { ModelName, Operators };
enum class DbgOperatorTag : std::uint32_t {
  Name,
  Type,
  OriginalNames,
  L1Subgraph,
  Inputs,
  Outputs,
  Workspaces,
  Buffers,
  Memory
};
enum class DbgTensorTag : std::uint32_t { Shape, OriginalShape, OriginalName };

/// What is left to read of one part of the file.
class DbgPart {
 public:
  DbgPart(std::span<const std::byte> bytes, std::size_t offset, std::string_view name)
      : rest_(bytes), offset_(offset), name_(name) {}

  bool at_end() const { return rest_.empty(); }
  std::size_t offset() const { return offset_; }
  std::size_t end() const { return offset_ + rest_.size(); }
  std::string text() const { return std::string(as_text(rest_)); }

  DbgPart take(std::size_t size, std::string_view what) { return take(size, what, offset_); }

  /// A length, and as many bytes.
  DbgPart take_sized(std::string_view what) {
    const std::size_t start = offset_;
    return take(number<std::uint32_t>("a length"), what, start);
  }

  template <class T>
  T number(std::string_view what = "a number") {
    T value = 0;
    std::memcpy(&value, take(sizeof value, what).rest_.data(), sizeof value);
    return value;
  }

 private:
  DbgPart take(std::size_t size, std::string_view what, std::size_t blamed_offset) {
    if (size > rest_.size()) {
      fail(ErrorCode::InvalidModel,
           "at byte {}: {} of {} runs past the end of {}, which is at byte {}; the file is cut short or "
           "damaged, so copy it again",
           blamed_offset, what, counted(size, "byte"), name_, end());
    }
    const DbgPart part(rest_.first(size), offset_, what);
    rest_ = rest_.subspan(size);
    offset_ += size;
    return part;
  }

  std::span<const std::byte> rest_;
  std::size_t offset_;
  std::string_view name_;
};

/// The visitors pass over the tags that they do not know.
void for_each_dbg_field(DbgPart fields, FunctionRef<void(std::uint32_t, DbgPart)> visit) {
  while (!fields.at_end()) {
    const auto tag = fields.number<std::uint32_t>("a tag");
    visit(tag, fields.take_sized("a field"));
  }
}

/// Of a field that is repeated, the first counts.
void keep_first_dbg_text(std::optional<std::string>& text, const DbgPart& payload) {
  if (!text) text = payload.text();
}

void keep_first_dbg_shape(std::optional<std::vector<std::int64_t>>& shape, DbgPart payload) {
  std::vector<std::int64_t> sizes;
  while (!payload.at_end()) sizes.push_back(payload.number<std::int64_t>("a dimension"));
  if (!shape) shape = std::move(sizes);
}

DbgTensor read_dbg_tensor(DbgPart& list, bool is_output) {
  DbgPart head = is_output ? list.take(48, "an output's head") : list.take(36, "an input's head");
  DbgTensor tensor = {.data_type = head.number<std::int32_t>(),
                      .format = head.number<std::int32_t>(),
                      .address_type = head.number<std::int32_t>()};
  if (is_output) {
    tensor.origin = {.index = head.number<std::int32_t>(),
                     .data_type = head.number<std::int32_t>(),
                     .format = head.number<std::int32_t>()};
  }
  tensor.address = head.number<std::uint64_t>();
  tensor.offset = head.number<std::uint64_t>();
  tensor.bytes = head.number<std::uint64_t>();
  for_each_dbg_field(list.take_sized("a tensor's body"), [&](std::uint32_t tag, DbgPart payload) {
    switch (DbgTensorTag{tag}) {
      case DbgTensorTag::Shape: return keep_first_dbg_shape(tensor.shape, payload);
      case DbgTensorTag::OriginalShape: return keep_first_dbg_shape(tensor.original_shape, payload);
      case DbgTensorTag::OriginalName:
        if (tensor.origin) keep_first_dbg_text(tensor.origin->name, payload);
    }
  });
  return tensor;
}

DbgTensor read_dbg_input(DbgPart& list) { return read_dbg_tensor(list, false); }
DbgTensor read_dbg_output(DbgPart& list) { return read_dbg_tensor(list, true); }

/// A workspace's kind has four bytes, and a buffer's has one.
template <class Kind>
DbgRegion read_dbg_region(DbgPart& list) {
  const DbgRegion region = {.kind = list.number<Kind>("a kind"),
                            .address = list.number<std::uint64_t>("an address"),
                            .bytes = list.number<std::uint64_t>("a size")};
  list.take_sized("a record's body");
  return region;
}

DbgMemory read_dbg_memory(DbgPart& list) {
  const auto size = [&] { return list.number<std::uint64_t>("a size"); };
  const DbgMemory memory = {
      .input = size(), .output = size(), .weight = size(), .workspace = size(), .total = size()};
  list.take_sized("a record's body");
  return memory;
}

class DbgReader {
 public:
  DbgFile read_file(DbgPart content, std::vector<std::string>& warnings);

 private:
  /// Goes by the length, since real files have wrong counts. Returns the count that the list declares.
  std::uint32_t for_each_record(DbgPart list, std::string_view noun, FunctionRef<void(DbgPart&)> read);

  template <class Record>
  void append(std::vector<Record>& records, DbgPart list, std::string_view noun, Record (*read)(DbgPart&)) {
    for_each_record(list, noun, [&](DbgPart& rest) { records.push_back(read(rest)); });
  }

  DbgOperator read_operator(DbgPart& list);
  void read_operator_field(DbgOperator& op, DbgOperatorTag tag, DbgPart payload);

  std::string first_miscount_;
  std::int64_t miscounts_ = 0;
};

std::uint32_t DbgReader::for_each_record(DbgPart list, std::string_view noun,
                                         FunctionRef<void(DbgPart&)> read) {
  const std::size_t start = list.offset();
  const auto declared = list.number<std::uint32_t>("a count");
  std::int64_t found = 0;
  for (; !list.at_end(); ++found) read(list);
  if (found != declared && miscounts_++ == 0) {
    first_miscount_ =
        fmt::format("at byte {}: the count is {}, but the list holds {}; it was read by its length", start,
                    declared, counted(found, noun));
  }
  return declared;
}

void DbgReader::read_operator_field(DbgOperator& op, DbgOperatorTag tag, DbgPart payload) {
  switch (tag) {
    case DbgOperatorTag::Name: return keep_first_dbg_text(op.name, payload);
    case DbgOperatorTag::Type: return keep_first_dbg_text(op.type, payload);
    case DbgOperatorTag::OriginalNames:
      while (!payload.at_end()) op.original_names.push_back(payload.take_sized("an original name").text());
      return;
    case DbgOperatorTag::L1Subgraph: return keep_first_dbg_text(op.l1_subgraph, payload);
    case DbgOperatorTag::Inputs: return append(op.inputs, payload, "input", read_dbg_input);
    case DbgOperatorTag::Outputs: return append(op.outputs, payload, "output", read_dbg_output);
    case DbgOperatorTag::Workspaces:
      return append(op.workspaces, payload, "workspace", read_dbg_region<std::int32_t>);
    case DbgOperatorTag::Buffers: return append(op.buffers, payload, "buffer", read_dbg_region<std::uint8_t>);
    case DbgOperatorTag::Memory: return append(op.memory, payload, "memory record", read_dbg_memory);
  }
}

DbgOperator DbgReader::read_operator(DbgPart& list) {
  DbgPart head = list.take(21, "an operator's head");
  DbgOperator op = {.task_id = head.number<std::uint32_t>(),
                    .stream_id = head.number<std::uint32_t>(),
                    .logical_stream_id = head.number<std::uint32_t>(),
                    .task_type = head.number<std::int32_t>(),
                    .blocks = head.number<std::uint32_t>(),
                    .is_multi_op = head.number<std::uint8_t>() != 0};
  for_each_dbg_field(list.take_sized("an operator's body"), [&](std::uint32_t tag, DbgPart payload) {
    read_operator_field(op, DbgOperatorTag{tag}, payload);
  });
  return op;
}

DbgFile DbgReader::read_file(DbgPart content, std::vector<std::string>& warnings) {
  DbgFile file = {.version = content.number<std::uint32_t>("the version")};
  if (const auto magic = content.number<std::uint32_t>("the magic number"); magic != kDbgMagic) {
    fail(ErrorCode::InvalidModel,
         "at byte 4: the magic number is 0x{:08X}, not 0x{:08X}; name the .dbg file that Ascend's compiler "
         "wrote beside the .exeom model",
         magic, kDbgMagic);
  }
  std::optional<std::string> model_name;
  bool has_operator_list = false;
  for_each_dbg_field(content, [&](std::uint32_t tag, DbgPart payload) {
    if (DbgFileTag{tag} == DbgFileTag::ModelName) keep_first_dbg_text(model_name, payload);
    if (DbgFileTag{tag} != DbgFileTag::Operators) return;
    has_operator_list = true;
    file.declared_operators += for_each_record(
        payload, "operator", [&](DbgPart& list) { file.operators.push_back(read_operator(list)); });
  });
  // The compiler writes the list even when it is empty, and nothing else marks the end of a whole file.
  if (!has_operator_list) {
    fail(ErrorCode::InvalidModel,
         "at byte {}: the file ends before its list of operators; it is cut short or damaged, so copy it "
         "again",
         content.end());
  }
  file.model_name = model_name.value_or("");
  if (file.version != 0)
    warnings.push_back(
        fmt::format("at byte 0: version {} was read as version 0, the only one known", file.version));
  if (miscounts_ > 1)
    first_miscount_ += fmt::format(", like {} with a wrong count", counted(miscounts_ - 1, "other list"));
  if (miscounts_ > 0) warnings.push_back(first_miscount_);
  return file;
}

}  // namespace

bool is_dbg(std::span<const std::byte> bytes) {
  return bytes.size() >= 8 && std::memcmp(bytes.data() + 4, &kDbgMagic, sizeof kDbgMagic) == 0;
}

DbgFile read_dbg(std::span<const std::byte> bytes, std::vector<std::string>& warnings) {
  return DbgReader().read_file(DbgPart(bytes, 0, "the file"), warnings);
}

}  // namespace tercel
