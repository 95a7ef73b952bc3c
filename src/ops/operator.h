// All that an operator's file needs. CONTRIBUTING.md walks through an example.
#pragma once

#include <optional>

#include "ops/bands.h"
#include "ops/infer_context.h"
#include "ops/node_context.h"
#include "ops/run_context.h"
#include "ops/task.h"

namespace tercel {

/// One node's attributes and behaviour. The constructor reads the attributes from a `NodeContext`.
///
/// Errors need not name the node: the caller adds that.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  /// Checks the input types and sets the output types, which start as that of input 0. Ranks may be unknown.
  virtual void infer_types(InferContext& /*context*/) const {}

  /// Checks the input shapes and sets the output shapes. It is called only when every input's rank is known,
  /// and always before `run` with the real shapes, so `run` may rely on what it checks of shapes. It may
  /// never see the contents of an input, so `run` checks those itself.
  virtual void infer_shapes(InferContext& context) const = 0;

  /// The plain implementation, for every type: the reference that kernels and rewrites are tested against.
  /// It is not called if all outputs are empty.
  virtual void run(RunContext& context) const = 0;

  /// A faster task for the shapes in `context`, all of which are known, or nothing to use `run`.
  virtual Task prepare(const InferContext& /*context*/) const { return {}; }

  /// The same work a band of lines at a time, if it can be done so.
  virtual std::optional<BandTask> prepare_bands(const InferContext& /*context*/) const {
    return std::nullopt;
  }

  /// Called once before any `prepare`, to lay out constant inputs for the kernels. Returns the inputs that it
  /// has no more need of: their contents are then unavailable.
  virtual SmallInts pack(const InputInfos& /*inputs*/) { return {}; }

  /// The operator's share of the model's arithmetic, after `infer_shapes`.
  virtual Dim multiply_adds(const InferContext& /*context*/) const { return 0; }

  /// True if output 0 is input 0 in another shape, so that the two can share memory.
  virtual bool is_view() const { return false; }

  /// Whether the task from `prepare` can take this input from a stream's cache.
  virtual CacheUse cache_use(size_t /*input*/) const { return {}; }

  /// True if `run` makes its own outputs, with `RunContext::allocate` or `set_output`: for shapes that only
  /// the computation reveals, and for values that are not tensors. Such a `run` is called for empty outputs
  /// too. `infer_shapes` precedes it only if the schema takes tensors alone and there is no subgraph.
  virtual bool makes_outputs() const { return false; }

  /// False if equal inputs may give different outputs, so that the result must not be folded.
  virtual bool is_deterministic() const { return true; }
};

/// The base of Reshape and its like, which only have a shape rule.
class ViewOperator : public Operator {
 public:
  bool is_view() const override { return true; }
  void run(RunContext& context) const override { context.copy_input(0, 0); }
};

/// Refuses a node or its data unless `condition` holds. The arguments are evaluated either way, so a message
/// that is costly to build belongs in `if (...) reject(...)`.
template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) fail(ErrorCode::InvalidModel, format, args...);
}

template <class... Args>
[[noreturn]] void reject(fmt::format_string<const Args&...> format, const Args&... args) {
  fail(ErrorCode::InvalidModel, format, args...);
}

/// For what is valid ONNX but beyond Tercel.
template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<const Args&...> format, const Args&... args) {
  fail(ErrorCode::Unsupported, format, args...);
}

}  // namespace tercel
