// Checks what a caller passes to a run against what the model declares.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "graph/graph.h"
#include "tercel/value.h"

namespace tercel {

void check_input(const ValueDecl& declared, const Tensor& tensor);
void check_input(const ValueDecl& declared, const Value& value);

/// `role` is "input" or "output".
void check_count(std::span<const ValueDecl> declared, std::size_t given, std::string_view role);

/// Finds inputs or outputs by name. What it is made from must outlive it.
class DeclaredNames {
 public:
  DeclaredNames() = default;
  explicit DeclaredNames(std::span<const ValueDecl> declared);

  std::optional<std::size_t> find(std::string_view name) const;
  /// Throws, listing the names there are, if `name` is not one.
  std::size_t position_of(std::string_view name, std::string_view role) const;

 private:
  std::span<const ValueDecl> declared_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

/// Refuses outputs that are unaligned, or that overlap an input or each other.
void check_output_memory(std::span<const ValueDecl> declared, std::span<const Tensor> inputs,
                         std::span<const Tensor> outputs);

}  // namespace tercel
