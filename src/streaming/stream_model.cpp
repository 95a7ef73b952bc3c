#include "streaming/stream_model.h"

#include <algorithm>

#include "graph/scope.h"
#include "ops/operator.h"
#include "optimize/nodes.h"
#include "optimize/passes.h"
#include "optimize/write_back.h"
#include "streaming/windowed.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The same model with its sizes folded, no function or decomposition, and an opset whose operators the rules
/// know. Any state that it has stays at its starting value, as a whole window is one run from a fresh start.
ModelDef flattened_for_streaming(ModelDef model) {
  constexpr int64_t kOldestOpset = 13;
  const std::vector<StatePair> state = declared_state(model);
  for (const StatePair& pair : state) {
    forget_state(model, pair.input);
    std::erase_if(model.graph.outputs, [&](const ValueDecl& output) { return output.name == pair.output; });
  }
  Analysis analysis = analyze(model);
  require_supported(analysis, model.source);
  simplify(analysis);
  return write_back(std::move(analysis), model, kOldestOpset);
}

/// Only what a recurrent layer carries may be state. Any other would be held at its start.
void refuse_other_state(const ModelDef& model) {
  for (const StatePair& pair : declared_state(model)) {
    std::unordered_set<std::string> carriers{pair.input};
    for (const Node& node : model.graph.nodes) {
      if (std::ranges::none_of(used_values(node),
                               [&](const std::string& name) { return carriers.contains(name); }))
        continue;
      const auto is = [&](std::initializer_list<std::string_view> types) {
        return std::ranges::count(types, node.op_type) > 0;
      };
      if (is({"Expand", "Identity", "Reshape", "Unsqueeze", "Transpose"})) {
        carriers.insert(node.outputs.begin(), node.outputs.end());
      } else if (!is({"LSTM", "GRU", "RNN", "Scan"})) {
        unsupported("the model already streams: {} reads its state '{}'", describe(node), pair.input);
      }
    }
  }
}

class Streamer {
 public:
  Streamer(const ModelDef& whole, const Timeline& timeline, const std::vector<StreamedInput>& inputs,
           int64_t samples)
      : timeline_(timeline),
        samples_(samples),
        length_(timeline.time_of(inputs.front().name)->length),
        // Windows end where steps do. Only if nothing else counts from the start may they begin within one.
        early_(timeline.has_start() ? 0 : (samples - length_ % samples) % samples),
        graph_(whole, timeline),
        endless_(graph_),
        windowed_(graph_, endless_, samples, (length_ + early_ + samples - 1) / samples) {
    for (const StreamedInput& input : inputs) {
      endless_.add_input(input.name, samples, early_);
      ends_[input.name] = endless_.at(input.name).frames;
    }
  }

  StreamedModel convert() && {
    for (const Node& node : timeline_.whole().graph.nodes) {
      try {
        visit(node);
      } catch (const Error& error) {
        rethrow_in(fmt::format("{} cannot stream", describe(node)), error);
      }
    }
    StreamedModel result;
    for (const ValueDecl& output : timeline_.whole().graph.outputs)
      result.outputs.push_back(finish_output(output.name));
    result.model = std::move(graph_).finish(ends_);
    return result;
  }

 private:
  void visit(const Node& node) {
    const TimeRule* rule = timeline_.rule_of(node);
    if (!rule) return graph_.add(node);
    if (rule->kind == TimeRule::Kind::Summary) return add_summary(node, *rule);
    if (timeline_.is_windowed(node.outputs[0])) return;
    endless_.add_node(node, *rule);
    if (rule->kind != TimeRule::Kind::Recurrent) return;
    // A last state is about all that came before, and so is right as soon as the first frame has come.
    const EndlessValues::Sequence& x = endless_.at(
        *std::ranges::find_if(node.inputs, [&](const std::string& name) { return timeline_.time_of(name); }));
    wait_for_steps(std::max<int64_t>(x.delay, 0) / x.count + 1);
  }

  void add_summary(const Node& node, const TimeRule& rule) {
    graph_.set_scope(node);
    Node copy = node;
    for (std::string& input : copy.inputs) {
      if (const TimeAxis* time = timeline_.time_of(input))
        input = last_frames(input, rule.last_frames.value_or(time->length)).name;
    }
    if (rule.last_frames) pick_from_start(copy, node);
    graph_.add(std::move(copy));
  }

  FrameRun last_frames(const std::string& value, int64_t count) {
    const TimeAxis& time = *timeline_.time_of(value);
    if (timeline_.is_windowed(value) || (!time.is_open && (length_ + early_) % samples_ == 0)) {
      FrameRun frames = count == 1 ? windowed_.frames(value, time.length - 1, time.length)
                                   : windowed_.kept_frames(value, time.length - count, time.length);
      wait_for_steps((length_ + early_ + samples_ - 1) / samples_ + windowed_.lag());
      return frames;
    }
    const EndlessValues::Sequence& x = endless_.at(value);
    const int64_t history = std::max<int64_t>(count - x.count, 0);
    wait_for_steps((x.delay + count + x.count - 1) / x.count);
    return endless_.with_history(value, history, std::nullopt, history + x.count - count, history + x.count);
  }

  /// A Gather or a Slice now gets its frames from the first that it picks.
  void pick_from_start(Node& copy, const Node& whole) {
    const Analysis& analysis = timeline_.whole();
    const Tensor& first = analysis.facts.at(whole.inputs[1]).constant.value();
    if (is_op(whole, "Gather")) {
      copy.inputs[1] = graph_.constant(Tensor::zeros(first.shape(), first.type()));
      return;
    }
    const int64_t axis = timeline_.time_of(whole.inputs[0])->axis;
    const std::vector<int64_t> axes = listed_axes(whole, analysis);
    const int64_t i = std::ranges::find(axes, axis) - axes.begin();
    const int64_t length = (*analysis.facts.at(whole.outputs[0]).shape)[axis].value();
    const int64_t step = constant_input(whole, 4, analysis, std::vector<int64_t>(axes.size(), 1))[i];
    for (const auto& [input, bound] :
         {std::pair<size_t, int64_t>{1, 0}, {2, length > 1 ? length * step : length}}) {
      Tensor bounds = analysis.facts.at(whole.inputs[input]).constant->clone();
      bounds.set({i}, bound);
      copy.inputs[input] = graph_.constant(bounds);
    }
  }

  void wait_for_steps(int64_t steps) { steps_to_answer_ = std::max(steps_to_answer_, steps); }

  StreamedOutput finish_output(const std::string& name) {
    if (!timeline_.time_of(name)) return {name, 0, (steps_to_answer_ - 1) * samples_};
    const int64_t delay = std::max<int64_t>(endless_.at(name).delay, 0);
    ends_[name] = endless_.delayed_to(name, delay);
    return {name, endless_.at(name).count, delay};
  }

  const Timeline& timeline_;
  int64_t samples_;
  int64_t length_;
  int64_t early_;
  StreamGraph graph_;
  EndlessValues endless_;
  WindowedValues windowed_;
  std::unordered_map<std::string, FrameRun> ends_;
  int64_t steps_to_answer_ = 1;
};

}  // namespace

StreamedModel stream_model(const ModelDef& model, const std::vector<StreamedInput>& inputs, int64_t samples) {
  refuse_other_state(model);
  const ModelDef whole = flattened_for_streaming(model);
  const Analysis analysis = analyze(whole);
  const Timeline timeline(analysis, inputs);
  if (samples % timeline.total_stride() != 0) {
    fail(ErrorCode::InvalidArgument,
         "its strides come to {0} samples, so a step must take a multiple of {0}, not {1}",
         timeline.total_stride(), samples);
  }
  return Streamer(whole, timeline, inputs, samples).convert();
}

}  // namespace tercel
