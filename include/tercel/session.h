#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"
#include "tercel/tensor.h"
#include "tercel/value.h"

namespace tercel {

struct SessionOptions {
  /// 0 means the physical cores that this process may use.
  int threads = 0;
  /// False runs each operator as written, on its plain implementation.
  bool optimize = true;
  /// The most bytes that loading may take, and then the session with all its runs in progress. What the
  /// machine or container has to spare is always a limit, and with 0 the only one.
  std::int64_t memory_budget = 0;
  /// A run that takes longer fails with `ErrorCode::Cancelled`. 0 means no limit.
  std::chrono::duration<double> time_limit{0};
  /// Accepts an opset newer than Tercel knows, with a warning. Its operators run as the newest known opset
  /// defines them, which is wrong for any that has changed its meaning.
  bool allow_newer_opset = false;
};

class SessionCore;
class StreamCore;

/// Steps of a model that carry its state from one to the next. One thread at a time may use it. It keeps what
/// it needs of its session alive, and that session's limits and `cancel` apply to its steps.
class TERCEL_API Stream {
 public:
  /// `other` may then only be assigned to or destroyed.
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  /// The session's, without the state.
  const std::vector<ValueSpec>& inputs() const;
  const std::vector<ValueSpec>& outputs() const;

  /// Each takes one step, and is otherwise as in `Session`. A step that fails leaves the state as it was.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  /// Naming a state's input replaces its value, and naming its output gives a copy of the new one.
  std::vector<Value> run_named(const std::map<std::string, Value>& inputs,
                               const std::vector<std::string>& output_names = {});

  /// The next step starts afresh.
  void reset();
  /// Cuts a cache of keys and values back to its first `length` positions, as if no later ones had gone in.
  void truncate(std::int64_t length);

 private:
  friend class Session;
  friend struct SessionAccess;

  explicit Stream(std::unique_ptr<StreamCore> core);

  std::unique_ptr<StreamCore> core_;
};

/// A model made ready to run. It has no state, so any number of threads may call `run` at once.
class TERCEL_API Session {
 public:
  /// Throws if the model is invalid, or lists all that it needs and Tercel lacks.
  explicit Session(const Model& model, const SessionOptions& options = {});
  /// `other` may then only be assigned to or destroyed.
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const std::vector<ValueSpec>& inputs() const;
  const std::vector<ValueSpec>& outputs() const;
  /// What the user should know about this model, though it runs.
  const std::vector<std::string>& warnings() const;
  int threads() const;

  /// Takes and returns tensors in the order of `inputs()` and `outputs()`.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;

  /// Writes into the caller's tensors, which must have the types and shapes of the results. Once a set of
  /// input shapes has been seen, this allocates nothing.
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;

  /// Takes values of any kind by name, and returns the named outputs, or all if none is named.
  std::vector<Value> run_named(const std::map<std::string, Value>& inputs,
                               const std::vector<std::string>& output_names = {}) const;

  /// A stream from a fresh start. Its state is what the model declares, or else Hugging Face's
  /// `past_key_values.*` and `present.*`. `state` adds more: for each input, the output with its next value.
  Stream stream(const std::map<std::string, std::string>& state = {}) const;

  /// Makes the runs that are in progress fail with `ErrorCode::Cancelled`. It does not wait for them, and
  /// later runs are not affected.
  void cancel() const;

 private:
  friend struct SessionAccess;

  std::shared_ptr<SessionCore> core_;
};

}  // namespace tercel
