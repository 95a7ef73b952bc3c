#pragma once

#include <cstdint>
#include <protozero/types.hpp>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "formats/onnx/fields.h"

namespace tercel {

/// Steps through the fields of one protobuf message. Each error gives its byte offset in the file.
/// A copy made before the first `next` reads the message again.
class WireReader {
 public:
  /// `file` must outlive the reader.
  explicit WireReader(const SharedBytes& file);

  /// Moves to the next field, and returns false at the end of the message.
  bool next();
  FieldNumber field() const { return field_; }
  bool holds_bytes() const { return wire_type_ == protozero::pbf_wire_type::length_delimited; }

  std::int64_t integer() const;
  std::string text() const;
  SharedBytes shared_bytes() const;
  WireReader message() const;
  /// For a graph or an inner type, through which a reader recurses: it bounds the depth.
  WireReader nested_message() const;
  std::pair<std::string, std::string> entry() const;

  /// These read one number, or a packed run of them. Floats stay bytes, `width` to each.
  void for_each_integer(FunctionRef<void(std::int64_t)> take) const;
  void append_integers(std::vector<std::int64_t>& values) const;
  std::string_view float_bytes(std::size_t width) const;

  /// Files the field under documentation, metadata or other fields.
  void annotate(AnnotationFields fields, Annotations& annotations) const;

  /// Throws, giving the offset of the current field, or before the first that of the message.
  [[noreturn]] void reject(std::string_view problem, ErrorCode code = ErrorCode::InvalidModel) const;

 private:
  WireReader(const SharedBytes& file, std::string_view message, int depth);

  void read_field();
  std::string_view payload(protozero::pbf_wire_type expected) const;

  const SharedBytes* file_;
  std::string_view rest_;
  int depth_;
  const char* field_start_;
  FieldNumber field_ = 0;
  protozero::pbf_wire_type wire_type_ = protozero::pbf_wire_type::unknown;
  std::string_view payload_;
};

}  // namespace tercel
