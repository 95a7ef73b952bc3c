#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/scratch.h"
#include "base/watched_pool.h"
#include "ops/cache.h"
#include "tensor/access.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"

namespace tercel {

/// Where a step finds its values: positions in a table, or `kNoSlot` for those left out.
struct StepSlots {
  static constexpr int kNoSlot = -1;

  std::vector<int> inputs;
  std::vector<int> outputs;
  /// By input: whether nothing else reads it from this step on. It may be left empty.
  std::vector<bool> is_last_reader;
};

/// Runs the graphs in a step's attributes.
class SubgraphRunner {
 public:
  virtual ~SubgraphRunner() = default;
  virtual std::vector<Value> run(std::string_view attribute, std::vector<Value> inputs,
                                 std::span<const Value> slots) const = 0;
};

struct FloatMatrices {
  const float* data;
  /// From the start of one to that of the next.
  int64_t rows_apart;
};

/// What an operator sees while it runs. Outputs are uninitialised, and overlap no input.
///
/// A run with known shapes must not touch the heap: use `SmallInts` for index arithmetic and `scratch` for
/// the rest.
class RunContext {
 public:
  /// `caches` is by slot, and empty outside a stream.
  RunContext(std::span<Value> slots, Scratch& scratch, WatchedPool& pool, std::span<Cache* const> caches = {})
      : slots_(slots), caches_(caches), scratch_(scratch), pool_(pool) {}

  size_t input_count() const { return step_->inputs.size(); }
  size_t output_count() const { return step_->outputs.size(); }
  bool has_input(size_t i) const { return i < input_count() && step_->inputs[i] != StepSlots::kNoSlot; }
  bool has_output(size_t i) const { return i < output_count() && step_->outputs[i] != StepSlots::kNoSlot; }

  /// The memory may be reused after this step: see `retained` before keeping it in an output.
  const Value& input_value(size_t i) const { return slots_[step_->inputs[i]]; }
  [[gnu::always_inline]] const Tensor& input(size_t i) const { return input_value(i).tensor(); }
  Tensor& output(size_t i) { return TensorAccess::mutable_tensor(slots_[step_->outputs[i]]); }

  /// An input's numbers as `T`, converted if they are of another type. With `write`, this lets one loop over
  /// double, or over int64_t, serve every element type.
  template <Element T>
  std::span<const T> read(size_t i) {
    return {static_cast<const T*>(read_as(i, data_type_of<T>)), static_cast<size_t>(input(i).size())};
  }
  /// Room for an output's numbers as `T`. They are converted to the output's type when the step ends.
  template <Element T>
  std::span<T> write(size_t i) {
    return {static_cast<T*>(write_as(i, data_type_of<T>)), static_cast<size_t>(output(i).size())};
  }
  /// The one element of an input, or `fallback` if the input is left out.
  template <Element T>
  T read_scalar(size_t i, T fallback = {}) {
    return has_input(i) ? *static_cast<const T*>(scalar_as(i, data_type_of<T>)) : fallback;
  }
  /// Copies an input's elements to an output of the same type and size.
  void copy_input(size_t input, size_t output);

  /// For a prepared task, which already knows that these are float tensors. Null for an omitted input.
  const float* floats(size_t i) const {
    return has_input(i) ? static_cast<const float*>(input(i).data()) : nullptr;
  }
  float* output_floats(size_t i) { return static_cast<float*>(output(i).mutable_data()); }

  /// The cache that an input is, or null: see `Operator::cache_use`.
  Cache* cache(size_t i) const {
    return caches_.empty() || !has_input(i) ? nullptr : caches_[step_->inputs[i]];
  }
  /// An input's floats as matrices of its last two axes, even if it is a cache.
  FloatMatrices matrices(size_t i);

  /// Like `floats`, for 8-bit tensors, signed or not.
  const uint8_t* bytes(size_t i) const {
    return has_input(i) ? static_cast<const uint8_t*>(input(i).data()) : nullptr;
  }
  uint8_t* output_bytes(size_t i) { return static_cast<uint8_t*>(output(i).mutable_data()); }

  /// Uninitialised memory that lasts until the step ends. Take it before a parallel loop, not inside one.
  template <class T>
  std::span<T> scratch(int64_t count) {
    return scratch_.take<T>(count);
  }
  WatchedPool& pool() const { return pool_; }
  /// These throw if the run must stop: see `WatchedPool`.
  void check_watches() const { pool_.check_watches(); }
  void count_work(double operations) const { pool_.count_work(operations); }

  /// For an operator that `makes_outputs`. `set_output` does nothing for an output that is left out.
  Tensor& allocate(size_t i, DataType type, Shape shape);
  void set_output(size_t i, const Value& value);
  /// Like `input_value`, but a sequence that nothing reads again leaves its slot, so that it can be changed
  /// in place.
  Value take_input(size_t i);
  /// A result may borrow the memory of one of this step's inputs: see `retained`.
  std::vector<Value> run_subgraph(std::string_view attribute, std::vector<Value> inputs) const;

  /// The engine brackets each step with these.
  void begin_step(const StepSlots& step, const SubgraphRunner* subgraphs = nullptr) {
    step_ = &step;
    subgraphs_ = subgraphs;
    scratch_.reset();
  }
  /// For reading the inputs of another step that runs together with this one.
  RunContext for_step(const StepSlots& step) const {
    RunContext other(slots_, scratch_, pool_);
    other.step_ = &step;
    return other;
  }
  void end_step() {
    if (!deferred_.empty()) convert_deferred();
  }

 private:
  struct DeferredOutput {
    size_t output;
    DataType type;
    const void* data;
  };

  const void* read_as(size_t i, DataType type);
  const void* scalar_as(size_t i, DataType type);
  void* write_as(size_t i, DataType type);
  void* scratch_elements(DataType type, int64_t count);
  void convert_deferred();

  std::span<Value> slots_;
  std::span<Cache* const> caches_;
  Scratch& scratch_;
  WatchedPool& pool_;
  const StepSlots* step_ = nullptr;
  const SubgraphRunner* subgraphs_ = nullptr;
  SmallVector<DeferredOutput, 4> deferred_;
};

}  // namespace tercel
