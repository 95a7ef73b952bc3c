#include "eval/axis_trace.h"

#include <algorithm>
#include <unordered_map>

#include "base/run_watch.h"
#include "eval/axis_rules.h"
#include "graph/scope.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

class AxisTracer {
 public:
  AxisTracer(const Analysis& analysis, const std::string& input, int64_t axis)
      : analysis_(analysis), input_(input), axis_(axis), places_{{input, {axis}}} {}

  AxisTrace trace() {
    const Graph& graph = analysis_.graph;
    walk(graph);
    const AxisPlace* last = graph.outputs.empty() ? nullptr : place_in(graph.outputs.front().name);
    result_.leads_first_output = last && last->axis == 0 && last->before.is(1) && last->after.is(1);
    return result_;
  }

 private:
  using Use = AxisTrace::Use;

  const AxisPlace* place_in(const std::string& value) const {
    const auto found = places_.find(value);
    return found == places_.end() ? nullptr : &found->second;
  }

  void find(Use use, const Node& node) {
    if (use > result_.use) result_ = {use, describe(node)};
  }

  void put(const std::string& value, const AxisPlace& place, const Node& node) {
    if (value.empty()) return;
    const auto info = analysis_.facts.find(value);
    if (info == analysis_.facts.end()) return find(Use::Unclear, node);
    const std::optional<Dims>& shape = info->second.shape;
    if (shape && (place.axis < 0 || place.axis >= std::ssize(*shape))) return find(Use::Unclear, node);
    // A value that has the axis twice pairs each slice with the others, as attention's scores do.
    if (places_.emplace(value, place).first->second.axis != place.axis) find(Use::Along, node);
  }

  /// Gives `to` the axis of `from`, if that has it.
  void pass(const std::string& from, const std::string& to, const Node& node) {
    if (const AxisPlace* place = place_in(from)) put(to, *place, node);
  }

  void walk(const Graph& graph) {
    RunWatch::check_caller();
    for (const Node& node : graph.nodes) {
      if (result_.use == Use::Along) return;
      if (has_subgraphs(node)) {
        enter(node);
        continue;
      }
      if (counts_positions(node)) find(Use::Unclear, node);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const AxisPlace* place = place_in(node.inputs[i]);
        if (!place) continue;
        const AxisStep step = step_through(node, i, *place, analysis_);
        find(step.use, node);
        for (size_t k = 0; k < std::min(step.places.size(), node.outputs.size()); ++k)
          put(node.outputs[k], step.places[k], node);
      }
    }
  }

  /// Whether the node makes a value for each position along the axis, as for a positional embedding.
  bool counts_positions(const Node& node) const {
    if (!is_op(node, "Range") && !(is_op(node, "Slice") && analysis_.facts.at(node.inputs[0]).constant))
      return false;
    const Causes causes = shape_causes(analysis_.facts.at(node.outputs[0]));
    return std::any_of(causes.begin(), causes.end(),
                       [&](const Cause& cause) { return cause.subject == input_ && cause.axis == axis_; });
  }

  void enter(const Node& node) {
    const std::vector<std::string> used = used_values(node);
    if (std::none_of(used.begin(), used.end(), [&](const std::string& name) { return place_in(name); }))
      return;
    const auto is_inferred = [&](const std::string& name) {
      return name.empty() || analysis_.facts.at(name).kind != TypeKind::Unknown;
    };
    if (!std::all_of(node.outputs.begin(), node.outputs.end(), is_inferred)) return find(Use::Unclear, node);
    if (is_op(node, "If")) return enter_branches(node);
    if (is_op(node, "Loop")) return enter_loop(node);
    if (is_op(node, "Scan") && node.opset >= 9) return enter_scan(node);
    find(Use::Unclear, node);
  }

  void enter_branches(const Node& node) {
    if (place_in(node.inputs[0])) find(Use::Unclear, node);
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& branch : attribute.graphs) {
        walk(branch);
        for (size_t i = 0; i < node.outputs.size(); ++i) pass(branch.outputs[i].name, node.outputs[i], node);
      }
    }
  }

  void enter_loop(const Node& node) {
    const Graph& body = find_attribute(node, "body")->graphs.front();
    iterate(node, std::span(body.inputs).subspan(2), std::span(body.outputs).subspan(1), 2);
    if (place_in(input_name(node, 0)) || place_in(input_name(node, 1)) || place_in(body.outputs[0].name))
      find(Use::Unclear, node);
  }

  void enter_scan(const Node& node) {
    const Graph& body = find_attribute(node, "body")->graphs.front();
    const size_t states = node.inputs.size() - int_of(node, "num_scan_inputs", 0);
    for (size_t i = states; i < node.inputs.size(); ++i) {
      const AxisPlace* place = place_in(node.inputs[i]);
      if (!place) continue;
      const int64_t scanned = scan_axis(node, "scan_input_axes", i - states, node.inputs[i]);
      if (scanned == place->axis) return find(Use::Along, node);
      put(body.inputs[i].name, {place->axis - (scanned < place->axis ? 1 : 0), place->before, place->after},
          node);
    }
    iterate(node, std::span(body.inputs).first(states), body.outputs, 0);
  }

  /// `results` are the next `states`, and then the values to stack. The node's inputs have the first states
  /// from `first` on.
  void iterate(const Node& node, std::span<const ValueDecl> states, std::span<const ValueDecl> results,
               size_t first) {
    for (size_t i = 0; i < states.size(); ++i) pass(input_name(node, first + i), states[i].name, node);
    // A state may get the axis only from the iteration before.
    for (size_t known = 0; known != places_.size();) {
      walk(find_attribute(node, "body")->graphs.front());
      known = places_.size();
      for (size_t i = 0; i < states.size(); ++i) pass(results[i].name, states[i].name, node);
    }
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      const AxisPlace* place = place_in(results[i].name);
      if (!place || node.outputs[i].empty()) continue;
      const bool moves = i >= states.size() && scan_axis(node, "scan_output_axes", i - states.size(),
                                                         node.outputs[i]) <= place->axis;
      put(node.outputs[i], {place->axis + (moves ? 1 : 0), place->before, place->after}, node);
    }
  }

  int64_t scan_axis(const Node& node, std::string_view attribute, size_t index,
                    const std::string& value) const {
    const std::vector<int64_t> axes = ints_of(node, attribute);
    const std::optional<Dims>& shape = analysis_.facts.at(value).shape;
    const int64_t axis = index < axes.size() ? axes[index] : 0;
    return axis < 0 && shape ? axis + std::ssize(*shape) : axis;
  }

  const Analysis& analysis_;
  const std::string& input_;
  int64_t axis_;
  std::unordered_map<std::string, AxisPlace> places_;
  AxisTrace result_;
};

}  // namespace

AxisTrace trace_axis(const Analysis& analysis, const std::string& input, int64_t axis) {
  // The analysis takes an input with a default value for a constant.
  if (const auto info = analysis.facts.find(input); info == analysis.facts.end() || info->second.constant)
    return {AxisTrace::Use::Unclear, "its default value"};
  return AxisTracer(analysis, input, axis).trace();
}

}  // namespace tercel
