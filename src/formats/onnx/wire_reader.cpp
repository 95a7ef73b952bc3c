#include "formats/onnx/wire_reader.h"

#include <protozero/pbf_reader.hpp>

#include "base/error.h"
#include "graph/model_limits.h"

namespace tercel {
namespace {

using WireType = protozero::pbf_wire_type;

constexpr std::string_view kCutShort = "the file is cut short or damaged; download or export it again";

std::string_view wire_type_text(WireType type) {
  switch (type) {
    case WireType::varint: return "an integer";
    case WireType::fixed32: return "a 32-bit number";
    case WireType::fixed64: return "a 64-bit number";
    default: return "a string or a message";
  }
}

}  // namespace

WireReader::WireReader(const SharedBytes& file) : WireReader(file, as_text(file.bytes), 0) {}

WireReader::WireReader(const SharedBytes& file, std::string_view message, int depth)
    : file_(&file), rest_(message), depth_(depth), field_start_(message.data()) {}

bool WireReader::next() {
  if (rest_.empty()) return false;
  field_start_ = rest_.data();
  try {
    read_field();
  } catch (const protozero::end_of_buffer_exception&) {
    reject(fmt::format("the data ends inside a field; {}", kCutShort));
  } catch (const protozero::exception&) {
    reject("expected a protobuf field; the file is damaged, or is not ONNX");
  }
  return true;
}

void WireReader::read_field() {
  const char* const end = rest_.data() + rest_.size();
  protozero::pbf_reader reader(rest_.data(), rest_.size());
  reader.next();
  field_ = reader.tag();
  wire_type_ = reader.wire_type();
  const char* start = reader.data().data();
  if (holds_bytes()) {
    // The reader's own lengths would be cut to 32 bits.
    const std::uint64_t length = protozero::decode_varint(&start, end);
    if (length > static_cast<std::uint64_t>(end - start)) {
      reject(fmt::format("field {} takes {} bytes, but {} are left; {}", field_, length, end - start,
                         kCutShort));
    }
    payload_ = {start, static_cast<std::size_t>(length)};
  } else {
    reader.skip();
    payload_ = {start, reader.data().data()};
  }
  rest_ = {payload_.data() + payload_.size(), end};
}

std::string_view WireReader::payload(WireType expected) const {
  if (wire_type_ != expected) {
    reject(fmt::format("field {} should be {}, but is {}; the file is damaged, or is of another kind", field_,
                       wire_type_text(expected), wire_type_text(wire_type_)));
  }
  return payload_;
}

std::int64_t WireReader::integer() const {
  const char* start = payload(WireType::varint).data();
  return static_cast<std::int64_t>(protozero::decode_varint(&start, start + payload_.size()));
}

std::string WireReader::text() const { return std::string(payload(WireType::length_delimited)); }

SharedBytes WireReader::shared_bytes() const {
  return {bytes_of(payload(WireType::length_delimited)), file_->owner};
}

WireReader WireReader::message() const { return {*file_, payload(WireType::length_delimited), depth_}; }

WireReader WireReader::nested_message() const {
  if (depth_ == kDeepestNesting)
    reject(fmt::format("graphs and types are nested more than {} deep", kDeepestNesting),
           ErrorCode::Unsupported);
  return {*file_, payload(WireType::length_delimited), depth_ + 1};
}

std::pair<std::string, std::string> WireReader::entry() const {
  std::pair<std::string, std::string> entry;
  for (WireReader reader = message(); reader.next();) {
    if (reader.field() == EntryField::kKey) entry.first = reader.text();
    if (reader.field() == EntryField::kValue) entry.second = reader.text();
  }
  return entry;
}

void WireReader::for_each_integer(FunctionRef<void(std::int64_t)> take) const {
  if (!holds_bytes()) return take(integer());
  const char* const end = payload_.data() + payload_.size();
  try {
    for (const char* at = payload_.data(); at != end;) {
      take(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
    }
  } catch (const protozero::exception&) {
    reject(fmt::format("field {} should be a list of integers; the file is damaged", field_));
  }
}

void WireReader::append_integers(std::vector<std::int64_t>& values) const {
  for_each_integer([&](std::int64_t value) { values.push_back(value); });
}

std::string_view WireReader::float_bytes(std::size_t width) const {
  if (!holds_bytes()) return payload(width == sizeof(float) ? WireType::fixed32 : WireType::fixed64);
  if (payload_.size() % width != 0) {
    reject(fmt::format("field {} should hold floats of {} bytes, but has {} bytes", field_, width,
                       payload_.size()));
  }
  return payload_;
}

void WireReader::annotate(AnnotationFields fields, Annotations& annotations) const {
  if (field_ == fields.doc) {
    annotations.doc = text();
  } else if (field_ == fields.metadata) {
    annotations.metadata.push_back(entry());
  } else {
    annotations.other_fields.append(field_start_, rest_.data());
  }
}

void WireReader::reject(std::string_view problem, ErrorCode code) const {
  fail(code, "at byte {}: {}", field_start_ - as_text(file_->bytes).data(), problem);
}

}  // namespace tercel
