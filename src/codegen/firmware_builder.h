#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/memory.h"
#include "codegen/portable_graph.h"

namespace tercel {

struct FirmwareOptions {
  /// To aim for, at a cost in speed. By default, RAM is saved only where that costs next to nothing.
  std::optional<std::int64_t> arena_bytes;
  /// Integer convolutions take one pixel at a time.
  bool has_small_tiles = false;
  /// For a self-test: each layer shows what it has computed.
  bool has_probes = false;
};

/// Throws, listing all that it cannot compile.
Firmware compile_firmware(PortableGraph graph, const Source& source, const FirmwareOptions& options);

/// Walks the lowered graph, and holds what its layers share.
class FirmwareBuilder {
 public:
  FirmwareBuilder(PortableGraph graph, const FirmwareOptions& options);

  Firmware build(const Source& source);

  const Analysis& analysis() const { return analysis_; }
  const FirmwareOptions& options() const { return options_; }
  FirmwareMemory& memory() { return memory_; }

  /// A value that has no memory yet gets a constant or a buffer of its own.
  CPointer pointer_to(const std::string& value);
  void set_pointer(const std::string& value, CPointer pointer) { pointers_[value] = pointer; }

  bool is_needed(const std::string& value) const { return readers_.contains(value); }

 private:
  std::vector<CPort> ports_of(const std::vector<ValueDecl>& values, std::string_view role);
  void add_layer(const Node& node);
  bool append_to_history(const Node& node);
  void add_probes();
  void deliver_output(std::int64_t index);
  void deliver_state();
  void start_state();
  void append(CLayer layer);
  void note_missing(std::string what, std::string where, SourceLocation location);

  Analysis analysis_;
  std::vector<PrivateState> state_;
  FirmwareOptions options_;
  Firmware firmware_;
  FirmwareMemory memory_;
  std::unordered_map<std::string, CPointer> pointers_;
  /// How often nodes and the caller read each value.
  std::unordered_map<std::string, std::int64_t> readers_;
};

}  // namespace tercel
