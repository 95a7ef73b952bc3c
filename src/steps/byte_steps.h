// Element-wise steps on 8-bit tensors.
#pragma once

#include "kernels/int8/requantization.h"
#include "ops/step_spec.h"

namespace tercel {

/// Any function of one byte, which is signed or not, as a table by its bits.
struct TableSpec {
  kernels::ByteTable table;
  DataType result = DataType::UInt8;

  static std::string_view name() { return "Table"; }
  static std::string_view familiar_type() { return "Table"; }
  static Traits traits() { return kElementwise; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const TableSpec&) const = default;
};

/// Its two inputs are unsigned bytes, which broadcast.
struct ByteBinarySpec {
  kernels::ByteBinary binary;

  std::string name() const { return fmt::format("Integer{}", familiar_type()); }
  std::string_view familiar_type() const {
    return binary.operation == kernels::Binary::Add   ? "Add"
           : binary.operation == kernels::Binary::Sub ? "Sub"
                                                      : "Mul";
  }
  static Traits traits() { return kElementwise; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const ByteBinarySpec&) const = default;
};

}  // namespace tercel
