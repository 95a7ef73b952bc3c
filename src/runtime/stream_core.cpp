#include "runtime/stream_core.h"

#include <algorithm>

#include "base/text.h"
#include "ops/attention/dot_product_attention.h"
#include "runtime/cache_slots.h"
#include "tensor/convert.h"

namespace tercel {
namespace {

/// The fewest positions at which a cache of the program starts to drop its oldest ones.
int64_t shortest_sliding_cache(const Program& program) {
  int64_t shortest = INT64_MAX;
  for (const StepOutline& outline : program.order) {
    const auto* attention = dynamic_cast<const DotProductAttention*>(outline.step->op.get());
    if (attention && attention->options().drops_old_keys)
      shortest = std::min(shortest, attention->options().window_size());
  }
  return shortest;
}

std::span<const DeclaredDim> declared_dims(const ValueDecl& value) {
  return value.type.shape ? *value.type.shape : std::span<const DeclaredDim>();
}

}  // namespace

/// One call. Two at once would spoil the state, or write to memory that the other has freed.
class StreamCore::Turn {
 public:
  explicit Turn(StreamCore& stream) : is_in_use_(stream.is_in_use_) {
    if (is_in_use_.exchange(true, std::memory_order_acquire))
      fail(ErrorCode::InvalidArgument, "another thread is using this stream; give each a stream of its own");
    for (State& state : stream.states_) state.value.roll_back();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { is_in_use_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& is_in_use_;
};

StreamCore::StreamCore(std::shared_ptr<SessionCore> session,
                       const std::map<std::string, std::string>& more_state)
    : session_(std::move(session)), destinations_(session_->outputs().size()) {
  for (const StatePair& pair : session_->state()) {
    if (!more_state.contains(pair.input)) add_state(pair);
  }
  for (const auto& [input, output] : more_state) add_state({input, output});

  size_t input_count = 0;
  for (const State& state : states_) input_count = std::max(input_count, state.input + 1);
  executable_ = &session_->executable_taking(input_count);
  bound_.resize(executable_->program().inputs.size());
  for (size_t i = 0; i < bound_.size(); ++i) {
    if (std::ranges::find(states_, i, &State::input) != states_.end()) continue;
    if (i >= session_->inputs().size()) {
      bound_[i] = session_->default_value(i).tensor();
      continue;
    }
    input_positions_.push_back(i);
    add_input(session_->all_inputs()[i], session_->inputs()[i]);
  }
  for (size_t i = 0; i < destinations_.size(); ++i) {
    if (destinations_[i].is_state) continue;
    destinations_[i].position = outputs().size();
    add_output(session_->all_outputs()[i], session_->outputs()[i]);
  }
  for (State& state : states_) tie_axes(state);
  find_caches();
}

void StreamCore::find_caches() {
  const Program& program = executable_->program();
  std::optional<CacheFinder> finder;
  for (State& state : states_) {
    if (state.start.type() != DataType::Float32 ||
        declared_dims(session_->all_inputs()[state.input]).size() != Cache::kRank || state.is_computed_once)
      continue;
    if (!finder) finder.emplace(program);
    const std::optional<CacheSlots> found = finder->find(state.input, state.output);
    if (!found) continue;
    Cache& cache = state.value.hold_as_cache(found->is_always_extended);
    caches_.resize(program.uses.size());
    for (const int slot : found->slots) caches_[slot] = &cache;
  }
}

void StreamCore::add_state(const StatePair& pair) {
  State state{.input = session_->input_position(pair.input),
              .output = session_->output_position(pair.output)};
  if (destinations_[state.output].is_state)
    fail(ErrorCode::InvalidArgument, "output '{}' is the next value of two states; it may serve one",
         pair.output);
  const ValueInfo input = session_->input_facts(state.input);
  const ValueInfo& output = session_->output_facts(state.output);
  check_state_ends(pair, input, output);
  state.start = state.input < session_->inputs().size() ? zero_state(pair, input, output)
                                                        : session_->default_value(state.input).tensor();
  state.fitted_start = state.start;
  state.is_computed_once = is_cross_attention_cache(pair);
  destinations_[state.output] = {true, states_.size()};
  states_.push_back(std::move(state));
}

/// An open axis follows an input's axis of its name, and otherwise the first input's first axis.
void StreamCore::tie_axes(State& state) const {
  const std::span<const DeclaredDim> dims = declared_dims(session_->all_inputs()[state.input]);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (fixed_size(dims[axis]) || state.start.shape()[axis] != 1) continue;
    std::optional<TiedAxis> tie;
    for (const size_t input : input_positions_) {
      const std::span<const DeclaredDim> others = declared_dims(session_->all_inputs()[input]);
      const auto namesake = std::ranges::find(others, dims[axis].name, &DeclaredDim::name);
      if (namesake != others.end() && !is_placeholder_name(dims[axis].name)) {
        tie = {axis, input, static_cast<size_t>(namesake - others.begin())};
        break;
      }
      if (!tie && !others.empty() && !fixed_size(others.front())) tie = {axis, input, 0};
    }
    if (tie) state.tied_axes.push_back(*tie);
  }
}

void StreamCore::reset() {
  const Turn turn(*this);
  is_fresh_ = true;
}

size_t StreamCore::axis_to_truncate(const State& state, int64_t length, int64_t sliding_cache) const {
  const std::string& name = session_->all_inputs()[state.input].name;
  const Shape& start = state.start.shape();
  if (std::ranges::count(start, 0) != 1 || state.start.type() == DataType::String) {
    fail(ErrorCode::InvalidArgument,
         "state '{}' does not grow from nothing as a cache does, so its earlier values are gone; use reset",
         name);
  }
  const auto axis = static_cast<size_t>(std::ranges::find(start, 0) - start.begin());
  const int64_t held = is_fresh_ ? 0 : state.value.input().shape()[axis];
  if (length < 0 || length > held)
    fail(ErrorCode::InvalidArgument, "cannot keep {} positions, as state '{}' has {}", length, name, held);
  if (held >= sliding_cache) {
    fail(ErrorCode::InvalidArgument,
         "the model's sliding window is full, so the start of state '{}' may be gone; use reset", name);
  }
  return axis;
}

void StreamCore::truncate(int64_t length) {
  const Turn turn(*this);
  const int64_t sliding_cache = shortest_sliding_cache(executable_->program());
  std::vector<std::pair<StateValue*, size_t>> cuts;
  for (State& state : states_) {
    if (!state.is_computed_once)
      cuts.emplace_back(&state.value, axis_to_truncate(state, length, sliding_cache));
  }
  if (cuts.empty()) fail(ErrorCode::InvalidArgument, "this stream has no cache to cut back");
  if (is_fresh_) return;
  for (const auto& [value, axis] : cuts) value->truncate(axis, length);
}

void StreamCore::bind(std::span<const Tensor> inputs) {
  check_inputs(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) lend(inputs[i], bound_[input_positions_[i]]);
  if (is_fresh_) start_afresh();
  for (const State& state : states_) lend(state.value.input(), bound_[state.input]);
}

void StreamCore::start_afresh() {
  for (State& state : states_) {
    const auto length = [&](const TiedAxis& tie) {
      const Shape& shape = bound_[tie.input].shape();
      return tie.input_axis < shape.size() ? shape[tie.input_axis] : 1;
    };
    const auto fits = [&](const TiedAxis& tie) {
      return state.fitted_start.shape()[tie.axis] == length(tie);
    };
    if (!std::ranges::all_of(state.tied_axes, fits)) {
      Shape shape = state.start.shape();
      for (const TiedAxis& tie : state.tied_axes) shape[tie.axis] = length(tie);
      state.fitted_start = repeated_to(state.start, shape);
    }
    state.value.start_from(state.fitted_start);
  }
}

void* StreamCore::place_output(size_t position, DataType type, const Shape& shape, PlaceOutput place) {
  const Destination& destination = destinations_[position];
  return destination.is_state ? place_state(states_[destination.position], type, shape, /*is_dense=*/false)
                              : place(destination.position, type, shape);
}

void* StreamCore::place_state(State& state, DataType type, const Shape& shape, bool is_dense) {
  Tensor& next = state.value.place_next(type, shape, is_dense);
  try {
    if (!state.is_computed_once || next.size() > 0) check_input(session_->all_inputs()[state.input], next);
  } catch (const Error& error) {
    rethrow_in(fmt::format("output '{}' cannot be the next state", session_->outputs()[state.output].name),
               error);
  }
  return next.mutable_data();
}

void StreamCore::advance() {
  for (State& state : states_) state.value.prepare_to_advance();
  for (State& state : states_) {
    if (!state.is_computed_once || state.value.next().size() > 0) state.value.advance();
  }
  is_fresh_ = false;
}

void StreamCore::step_into(std::span<const Tensor> inputs, PlaceOutput place) {
  const RunLimits::Scope scope(session_->limits());
  bind(inputs);
  const auto place_any = [&](size_t i, DataType type, const Shape& shape) {
    return place_output(i, type, shape, place);
  };
  executable_->run_into(bound_, place_any, caches_);
  advance();
}

void StreamCore::run_placed(std::span<const Tensor> inputs, PlaceOutput place) {
  const Turn turn(*this);
  step_into(inputs, place);
}

bool StreamCore::run_as_before(std::span<const Tensor> inputs, const RunHooks& hooks) {
  const Turn turn(*this);
  const RunLimits::Scope scope(session_->limits());
  bind(inputs);
  const auto place = [&](size_t i, DataType type, const Shape& shape) {
    return place_output(i, type, shape, hooks.place_output);
  };
  if (!executable_->run_as_before(bound_, {place, hooks.do_long_run}, caches_)) return false;
  advance();
  return true;
}

std::vector<Tensor> StreamCore::run(const std::vector<Tensor>& inputs) {
  const Turn turn(*this);
  return step(inputs);
}

std::vector<Tensor> StreamCore::step(std::span<const Tensor> inputs) {
  std::vector<Tensor> results(outputs().size());
  step_into(inputs, [&](size_t i, DataType type, const Shape& shape) {
    if (type == DataType::Undefined)
      fail(ErrorCode::InvalidArgument, "output '{}' is not a tensor; use run_named", outputs()[i].name);
    results[i] = TensorAccess::allocate(type, shape);
    return results[i].mutable_data();
  });
  return results;
}

/// Nothing unless the step takes and gives only tensors, and the caller replaces no state or default.
std::optional<std::vector<Tensor>> StreamCore::usual_inputs(
    const std::map<std::string, Value>& inputs) const {
  if (inputs.size() != input_positions_.size() ||
      std::ranges::count(outputs(), DataType::Undefined, &ValueSpec::element_type) > 0) {
    return std::nullopt;
  }
  std::vector<Tensor> tensors;
  for (const ValueSpec& spec : this->inputs()) {
    const auto given = inputs.find(spec.name);
    if (given == inputs.end() || given->second.kind() != Value::Kind::Tensor) return std::nullopt;
    tensors.push_back(given->second.tensor());
  }
  return tensors;
}

std::vector<Value> StreamCore::run_named(const std::map<std::string, Value>& inputs,
                                         const std::vector<std::string>& output_names) {
  const Turn turn(*this);
  std::vector<size_t> wanted;
  for (const std::string& name : output_names) wanted.push_back(session_->output_position(name));
  for (size_t i = 0; output_names.empty() && i < destinations_.size(); ++i) {
    if (!destinations_[i].is_state) wanted.push_back(i);
  }
  const bool wants_state = std::ranges::any_of(wanted, [&](size_t i) { return destinations_[i].is_state; });
  const std::optional<std::vector<Tensor>> usual = wants_state ? std::nullopt : usual_inputs(inputs);
  if (!usual) return step_with_dense_state(inputs, wanted);
  const std::vector<Tensor> results = step(*usual);
  std::vector<Value> chosen;
  for (const size_t position : wanted) {
    const Tensor& result = results[destinations_[position].position];
    chosen.emplace_back(std::ranges::count(wanted, position) > 1 ? result.clone() : result);
  }
  return chosen;
}

std::vector<Value> StreamCore::step_with_dense_state(const std::map<std::string, Value>& inputs,
                                                     std::span<const size_t> wanted) {
  const RunLimits::Scope scope(session_->limits());
  if (is_fresh_) {
    for (const size_t position : input_positions_) {
      const auto given = inputs.find(session_->all_inputs()[position].name);
      const bool is_tensor = given != inputs.end() && given->second.kind() == Value::Kind::Tensor;
      lend(is_tensor ? given->second.tensor() : Tensor(), bound_[position]);
    }
    start_afresh();
  }
  std::map<std::string, Value> all = inputs;
  for (const State& state : states_) {
    const std::string& name = session_->all_inputs()[state.input].name;
    if (!all.contains(name)) all.emplace(name, state.value.dense());
  }
  const std::vector<Value> results = session_->bind(all).run();

  std::vector<Value> chosen;
  for (const size_t position : wanted) chosen.push_back(deep_copy(results[position]));
  for (State& state : states_) {
    const Tensor& given = results[state.output].tensor();
    const bool stays = state.is_computed_once && given.size() == 0;
    const Tensor& next = stays ? all.at(session_->all_inputs()[state.input].name).tensor() : given;
    copy_elements(next.type(), next.data(), place_state(state, next.type(), next.shape(), /*is_dense=*/true),
                  next.size());
  }
  advance();
  return chosen;
}

}  // namespace tercel
