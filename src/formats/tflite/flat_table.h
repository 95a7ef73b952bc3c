// Reads a FlatBuffer without generated code. FlatBuffers' verifier checks each part before it is touched.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace tercel {

class FlatBuffer;

/// A table whose fields go by their ids. A fault is an error that names the table, the field and the byte.
class FlatTable {
 public:
  /// `place` is what errors call it. `bytes` must be aligned to 8, and outlive all tables and spans from it.
  static FlatTable root(std::span<const std::byte> bytes, std::string place);

  const std::string& place() const { return place_; }
  /// Throws, naming this table.
  [[noreturn]] void fail_damaged(std::string_view fault) const;

  /// Each of these gives nothing, or an empty list, for a field that is absent.
  template <class T>
  std::optional<T> scalar(int id, std::string_view name) const {
    const std::byte* at = field(id, name, sizeof(T));
    if (!at) return std::nullopt;
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }
  /// A vector of `Stored`, which need only be aligned to 4.
  template <class Stored, class T = std::int64_t>
  std::vector<T> numbers(int id, std::string_view name) const {
    const std::span<const std::byte> raw = vector_bytes(id, name, sizeof(Stored));
    spend(raw.size());
    std::vector<Stored> stored(raw.size() / sizeof(Stored));
    if (!raw.empty()) std::memcpy(stored.data(), raw.data(), raw.size());
    return {stored.begin(), stored.end()};
  }
  std::span<const std::byte> bytes(int id, std::string_view name) const { return vector_bytes(id, name, 1); }
  std::string text(int id, std::string_view name) const;
  std::optional<FlatTable> table(int id, std::string_view name) const;
  /// `noun` is what errors call each.
  void for_each_table(int id, std::string_view noun, FunctionRef<void(const FlatTable&)> visit) const;

  /// Counts bytes that are copied out of the buffer. Parts may be shared, so a small file could ask for much.
  void spend(std::size_t bytes) const;

 private:
  FlatTable(std::shared_ptr<FlatBuffer> buffer, std::size_t position, std::string place);

  const std::byte* field(int id, std::string_view name, std::size_t size) const;
  std::optional<std::size_t> target(int id, std::string_view name) const;
  std::size_t follow(std::size_t position, std::string_view name) const;
  std::span<const std::byte> vector_bytes(int id, std::string_view name, std::size_t element_size) const;
  [[noreturn]] void fail_field(std::string_view name, std::size_t position) const;

  std::shared_ptr<FlatBuffer> buffer_;
  std::size_t position_;
  std::string place_;
};

}  // namespace tercel
