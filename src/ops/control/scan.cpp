#include <algorithm>

#include "base/text.h"
#include "base/work.h"
#include "ops/common/stacking.h"
#include "ops/control/body.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// One number for each scan input or scan output, 0 by default.
std::vector<int64_t> scan_settings(const NodeContext& node, std::string_view name, size_t count) {
  std::vector<int64_t> settings = node.get_ints(name);
  require(settings.empty() || settings.size() == count, "the attribute '{}' must have {} values, but has {}",
          name, count, settings.size());
  settings.resize(count);
  return settings;
}

std::vector<int64_t> scan_directions(const NodeContext& node, std::string_view name, size_t count) {
  std::vector<int64_t> directions = scan_settings(node, name, count);
  for (const int64_t direction : directions) {
    require(direction == 0 || direction == 1, "'{}' must hold 0 or 1, but holds {}", name, direction);
  }
  return directions;
}

/// Removes an axis from `info`, and returns its size if the rank is known.
std::optional<Dim> take_scanned_axis(ValueInfo& info, int64_t axis) {
  if (!info.shape) return std::nullopt;
  const auto position = info.shape->begin() + resolve_axis(axis, std::ssize(*info.shape));
  Dim size = std::move(*position);
  info.shape->erase(position);
  return size;
}

/// Since opset 9, the inputs are the states and then the tensors to scan. At opset 8, the lengths of the
/// sequences come first, and every other input and output has a leading batch axis.
class Scan final : public ControlOperator {
 public:
  explicit Scan(const NodeContext& node) : batched_(node.opset() < 9), first_(batched_ ? 1 : 0) {
    const int64_t scanned = node.get_int("num_scan_inputs");
    const size_t values = std::max(node.input_count(), first_) - first_;
    require(scanned >= 1 && scanned <= static_cast<int64_t>(values),
            "num_scan_inputs must be from 1 to {}, but is {}", values, scanned);
    states_ = values - scanned;
    require(node.output_count() >= states_, "expected an output for each of {} states, but there are {}",
            states_, node.output_count());
    require_graph_outputs(node, "body", node.output_count());
    const size_t scans = node.output_count() - states_;
    input_reversed_ = scan_directions(node, batched_ ? "directions" : "scan_input_directions", scanned);
    input_axes_.resize(scanned);
    output_reversed_.resize(scans);
    std::vector<int64_t> output_axes(scans);
    if (!batched_) {
      input_axes_ = scan_settings(node, "scan_input_axes", scanned);
      output_reversed_ = scan_directions(node, "scan_output_directions", scans);
      output_axes = scan_settings(node, "scan_output_axes", scans);
    }
    for (size_t i = 0; i < scans; ++i)
      scans_.emplace_back(node.get_graph("body"), states_ + i, output_axes[i]);
  }

  void infer_types(InferContext& context) const override {
    if (batched_) context.require_type(0, {DataType::Int64});
    Dim batch = context.data_dim();
    Dim length = context.data_dim();
    std::vector<ValueInfo> facts;
    for (size_t i = 0; first_ + i < context.input_count(); ++i) {
      ValueInfo& value = facts.emplace_back(without_contents(context.input(first_ + i)));
      if (batched_) batch = take_scanned_axis(value, 0).value_or(batch);
      if (i >= states_) length = take_scanned_axis(value, input_axes_[i - states_]).value_or(length);
    }
    const std::vector<ValueInfo> results = context.infer_subgraph("body", facts);
    for (size_t i = 0; i < states_; ++i) {
      require_carried_type(facts[i], results[i], i);
      context.set_output(i, without_contents(context.input(first_ + i)));
    }
    for (size_t i = states_; i < results.size(); ++i) {
      ValueInfo all = scans_[i - states_].facts(results[i], length);
      if (batched_ && all.shape) all.shape->insert(all.shape->begin(), batch);
      context.set_output(i, std::move(all));
    }
  }

  void run(RunContext& context) const override {
    std::vector<Tensor> inputs;
    for (size_t i = first_; i < context.input_count(); ++i) inputs.push_back(context.input(i));
    if (batched_) return run_batch(context, inputs);
    Results results(context.output_count());
    sweep(context, inputs, scanned_length(inputs, 0), results);
    for (size_t i = 0; i < states_; ++i) context.set_output(i, results[i].front());
    for (size_t i = 0; i < scans_.size(); ++i) {
      std::vector<Value>& rows = results[states_ + i];
      if (output_reversed_[i] != 0) std::reverse(rows.begin(), rows.end());
      context.set_output(states_ + i, scans_[i].gather(rows));
    }
  }

 private:
  /// For each output, the final state of each sweep, or the row of each iteration.
  using Results = std::vector<std::vector<Value>>;

  int64_t scanned_length(std::span<const Tensor> inputs, int64_t batch_axes) const {
    int64_t length = 0;
    for (size_t i = 0; i < input_axes_.size(); ++i) {
      const Tensor& input = inputs[states_ + i];
      const int64_t size = input.shape()[resolve_axis(input_axes_[i] + batch_axes, input.rank())];
      require(i == 0 || size == length, "the scan inputs must have one length, but have {} and {}", length,
              size);
      length = size;
    }
    return length;
  }

  void sweep(RunContext& context, std::span<const Tensor> inputs, int64_t length, Results& results) const {
    std::vector<Value> states(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(states_));
    for (int64_t step = 0; step < length; ++step) {
      for (size_t i = 0; i < input_axes_.size(); ++i) {
        const Tensor& input = inputs[states_ + i];
        states.emplace_back(unstacked(input, resolve_axis(input_axes_[i], input.rank()),
                                      input_reversed_[i] != 0 ? length - 1 - step : step));
      }
      states = context.run_subgraph("body", std::move(states));
      for (size_t i = states_; i < states.size(); ++i) add_scan_row(results[i], std::move(states[i]));
      states.resize(states_);
      for (size_t i = 0; i < states_; ++i) {
        if (states[i].tensor().shape() == inputs[i].shape()) continue;
        reject("state {} must keep its shape, but goes from {} to {}; use a Loop if it has to change", i,
               list_text(inputs[i].shape()), list_text(states[i].tensor().shape()));
      }
    }
    for (size_t i = 0; i < states_; ++i) add_scan_row(results[i], std::move(states[i]));
  }

  void run_batch(RunContext& context, std::span<const Tensor> inputs) const {
    const int64_t longest = scanned_length(inputs, 1);
    const int64_t batch = inputs.back().shape().front();
    for (const Tensor& input : inputs) {
      if (input.rank() > 0 && input.shape().front() == batch) continue;
      reject("all inputs must have the batch size {}, but one has shape {}", batch, list_text(input.shape()));
    }
    const IntSpan lengths = context.has_input(0) ? context.read<int64_t>(0) : IntSpan();
    require(!context.has_input(0) || std::ssize(lengths) == batch,
            "sequence_lens must have {} values, but has {}", batch, lengths.size());

    Results results(context.output_count());
    for (int64_t sample = 0; sample < batch; ++sample) {
      const int64_t length = lengths.empty() ? longest : lengths[sample];
      require(length >= 0 && length <= longest, "sequence_lens must be from 0 to {}, but holds {}", longest,
              length);
      std::vector<Tensor> parts;
      for (const Tensor& input : inputs) parts.push_back(unstacked(input, 0, sample));
      sweep(context, parts, length, results);
      for (size_t i = states_; i < results.size(); ++i) {
        while (std::ssize(results[i]) < (sample + 1) * longest) add_scan_row(results[i], {});
      }
      context.count_work(1);
    }
    for (size_t i = 0; i < states_; ++i)
      context.set_output(i, batch == 0 ? inputs[i] : stacked(results[i], 0));
    for (size_t i = states_; i < results.size(); ++i) {
      context.set_output(i, gather_padded(scans_[i - states_], results[i], batch, longest));
    }
  }

  /// The rows beyond the end of a short sequence hold nothing, and become zeros.
  static Tensor gather_padded(const ScanOutput& scan, std::span<Value> rows, int64_t batch, int64_t longest) {
    const auto is_made = [](const Value& row) { return row.kind() != Value::Kind::None; };
    const auto made = std::find_if(rows.begin(), rows.end(), is_made);
    const Tensor padding =
        made == rows.end() ? scan.blank_row() : Tensor::zeros(made->tensor().shape(), made->tensor().type());
    for (Value& row : rows) {
      if (!is_made(row)) row = padding;
    }
    Shape shape = padding.shape();
    shape.insert(shape.begin(), {batch, longest});
    return scan.gather(rows).reshape(std::move(shape));
  }

  bool batched_;
  size_t first_;
  size_t states_ = 0;
  std::vector<int64_t> input_axes_;
  std::vector<int64_t> input_reversed_;
  std::vector<int64_t> output_reversed_;
  std::vector<ScanOutput> scans_;
};

}  // namespace

void register_scan(OpRegistry& registry) {
  registry.add<Scan>("Scan", {.since = 8, .inputs = {0, Arity::kMany}, .outputs = {1, Arity::kMany}});
}

}  // namespace tercel
