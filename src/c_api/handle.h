#pragma once

#include <list>
#include <string_view>
#include <unordered_map>

#include "base/fork.h"
#include "c_api/storage.h"
#include "runtime/session_access.h"
#include "tercel/tercel.h"

namespace tercel {

/// Finds a caller's inputs or outputs among a model's.
class SpecIndex {
 public:
  /// `role` is "input" or "output".
  SpecIndex(std::span<const ValueSpec> specs, std::string_view role);

  /// The position of the caller's item number `index`, whose name may be null.
  std::optional<std::size_t> find(const char* name, std::size_t index) const;
  /// The same, but throws, listing the names there are.
  std::size_t at(const char* name, std::size_t index) const;

 private:
  std::span<const ValueSpec> specs_;
  std::string_view role_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

/// What one `tercel_session_run_into` needs, kept for the next so that it allocates nothing. All is in the
/// model's order.
struct CallMemory {
  std::vector<Tensor> inputs;
  std::vector<char> is_given;
  /// Null for an output that the caller does not want.
  std::vector<tercel_buffer*> buffers;
  /// Where such an output goes.
  std::vector<Tensor> spares;
};

/// What the handles of a session and of a stream have in common.
struct RunnerHandle {
  explicit RunnerHandle(Runner& called)
      : runner(called), inputs(called.inputs(), "input"), outputs(called.outputs(), "output") {}

  Runner& runner;
  SpecIndex inputs;
  SpecIndex outputs;

  mutable ForkSafeMutex mutex;
  mutable std::list<CallMemory> idle_memory;
};

}  // namespace tercel

struct tercel_session {
  tercel_session(const tercel::Model& model, const tercel::SessionOptions& options);

  tercel::Session session;
  tercel::RunnerHandle calls;
  tercel::WithStorage<tercel_info> info{};
};

struct tercel_stream {
  tercel_stream(const tercel_session& session, const std::map<std::string, std::string>& state);

  tercel::Stream stream;
  tercel::RunnerHandle calls;
  tercel::WithStorage<tercel_info> info;
};
