#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "ops/operator.h"
#include "ops/traits.h"

namespace tercel {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";
/// The steps that lowering makes. A model cannot name them.
inline constexpr std::string_view kInternalDomain = "tercel.internal";

/// The newest version of a domain whose changes are implemented, or 0 for a domain that a model cannot use.
int64_t newest_opset(std::string_view domain);

struct Arity {
  static constexpr size_t kMany = std::numeric_limits<size_t>::max();

  size_t least = 1;
  size_t most = least;
};

/// What holds for all versions of an operator. Its constructor deals with what differs between them.
struct Schema {
  /// The first opset that has it.
  int64_t since = 1;
  /// The first `least` may not be left out.
  Arity inputs;
  Arity outputs;
  std::string_view domain;
  /// Inputs may be sequences, maps and empty optionals.
  bool any_kind = false;
  Traits traits;
};

/// Writes a node as a function of other operators, in ONNX's text syntax at `kDecompositionOpset`:
/// "softsign (X) => (Y) { ... }". Formal inputs and outputs that the node lacks count as left out.
/// An empty string leaves the node to the operator of the same name.
using Decomposition = std::string (*)(const NodeContext&);
inline constexpr int64_t kDecompositionOpset = 24;

struct OpDef {
  Schema schema;
  std::function<std::unique_ptr<Operator>(const NodeContext&)> make;
  Decomposition decompose = nullptr;
};

/// Every operator. Each file `ops/<family>/<name>.cpp` that has no header defines
/// `void register_<name>(OpRegistry&)`, and the build calls them all.
class OpRegistry {
 public:
  /// By domain, then name.
  using Table = std::map<std::string_view, std::map<std::string_view, OpDef>>;

  static const OpRegistry& instance();

  /// `Op` is constructed from the `NodeContext`, if it takes one, and `arguments`.
  /// Being cold, these gather all registrations on a few pages, so a process maps only the operators that it
  /// uses.
  template <class Op, class... Arguments>
  [[gnu::cold]] void add(std::string_view name, const Schema& schema, Arguments... arguments) {
    define(name, schema).make = [arguments...](const NodeContext& node) -> std::unique_ptr<Operator> {
      if constexpr (std::is_constructible_v<Op, const NodeContext&, const Arguments&...>) {
        return std::unique_ptr<Operator>(new Op(node, arguments...));
      } else {
        return std::unique_ptr<Operator>(new Op(arguments...));
      }
    };
  }
  [[gnu::cold]] void add_decomposition(std::string_view name, const Schema& schema, Decomposition decompose) {
    define(name, schema).decompose = decompose;
  }

  const OpDef* find(std::string_view domain, std::string_view name) const;
  const Table& table() const { return table_; }

 private:
  OpDef& define(std::string_view name, const Schema& schema);

  Table table_;
};

/// The definition of a node's operator. Throws `Unsupported`, with a suggestion, if there is none.
const OpDef& definition_of(const Node& node);

/// The traits of a node's operator or step. An unknown operator has none.
Traits traits_of(const Node& node);

/// Checks the numbers and kinds of a node's inputs and outputs.
void check_against_schema(const NodeContext& node, const Schema& schema);

}  // namespace tercel
