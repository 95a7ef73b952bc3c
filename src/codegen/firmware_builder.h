#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "codegen/memory.h"
#include "optimize/analysis.h"
#include "tercel/model.h"

namespace tercel {

/// Throws, listing all that it cannot compile.
Firmware compile_firmware(const Model& model);

/// Walks the lowered graph, and holds what its layers share.
class FirmwareBuilder {
 public:
  explicit FirmwareBuilder(Analysis analysis);

  Firmware build(const Source& source);

  const Analysis& analysis() const { return analysis_; }
  FirmwareMemory& memory() { return memory_; }

  /// A value that has no memory yet gets a constant or a buffer of its own.
  CPointer pointer_to(const std::string& value);
  void set_pointer(const std::string& value, CPointer pointer) { pointers_[value] = pointer; }

  bool is_needed(const std::string& value) const { return needed_.contains(value); }

 private:
  std::vector<CPort> ports_of(const std::vector<ValueDecl>& values, std::string_view role);
  void add_layer(const Node& node);
  void deliver_output(std::int64_t index);
  void append(CLayer layer);
  void note_missing(std::string what, std::string where, SourceLocation location);

  Analysis analysis_;
  Firmware firmware_;
  FirmwareMemory memory_;
  std::unordered_map<std::string, CPointer> pointers_;
  /// What a node or the caller reads.
  std::unordered_set<std::string> needed_;
};

}  // namespace tercel
