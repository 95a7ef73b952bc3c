// Operators that call subgraphs, and variables.
#include "import/tflite/table.h"

namespace tercel {
namespace {

std::vector<TfliteValue> inputs_from(const TfliteCall& call, size_t first) {
  std::vector<TfliteValue> values;
  for (size_t i = first; i < call.input_count(); ++i) values.push_back(call.input(i));
  return values;
}

std::vector<TfliteValue> results_of_subgraph(TfliteCall& call, std::string_view option,
                                             const std::vector<TfliteValue>& inputs, size_t count) {
  std::vector<TfliteValue> results = call.walker.convert_called(call.options.integer(option), inputs);
  require(results.size() == count, "its {} gives {} values, where {} are needed", option, results.size(),
          count);
  return results;
}

/// The variables that go through the operator, after its own values.
std::vector<std::string> carried_variables(const TfliteCall& call,
                                           std::initializer_list<const char*> subgraphs) {
  const auto assigns = [&](const char* option) {
    return call.walker.assigns_variables(call.options.integer(option));
  };
  return std::ranges::any_of(subgraphs, assigns) ? call.walker.variables.known() : std::vector<std::string>();
}

void append_values(GraphValues& values, const GraphValues& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void convert_if(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  TfliteVariables& variables = call.walker.variables;
  const std::vector<std::string> names = carried_variables(call, {"then_subgraph", "else_subgraph"});
  const auto branch = [&](std::string_view option) {
    GraphValues values;
    variables.in_subgraph([&] {
      for (const TfliteValue& result :
           results_of_subgraph(call, option, inputs_from(call, 1), call.output_count()))
        values.push_back(result.as_stored(graph));
      append_values(values, variables.values_of(names));
    });
    return values;
  };
  const GraphValues results = graph.branch(
      call.stored(0), [&] { return branch("then_subgraph"); }, [&] { return branch("else_subgraph"); });
  for (size_t i = 0; i < call.output_count(); ++i) call.set_stored(results[i], i);
  variables.replace(names, std::span(results).subspan(call.output_count()));
}

class WhileLoop {
 public:
  explicit WhileLoop(TfliteCall& call)
      : call_(call),
        variables_(call.walker.variables),
        values_(inputs_from(call, 0)),
        names_(carried_variables(call, {"body_subgraph"})) {
    if (call.walker.assigns_variables(call.options.integer("cond_subgraph")))
      unsupported("its condition may not assign a variable");
    const TfliteSubgraph& body = call.walker.subgraph_at(call.options.integer("body_subgraph"));
    require(body.inputs.size() == values_.size() && body.outputs.size() == values_.size() &&
                call.output_count() == values_.size(),
            "it and its body must each have as many outputs as inputs");
    // What the body only hands on, such as weights, stays outside the loop and may stay constant.
    for (size_t i = 0; i < values_.size(); ++i) {
      if (body.inputs[i] != body.outputs[i] && !values_[i].variable) changing_.push_back(i);
    }
  }

  void convert() {
    GraphValues first = carried(values_);
    std::vector<Dims> shapes;
    for (const GraphValue& value : first) shapes.push_back(value.shape);
    const GraphValue goes_on = condition(values_);
    GraphValues last;
    // A size that a trip changes becomes open, and the body is converted again.
    for (bool is_settled = false; !is_settled;) {
      GraphValues next;
      last = call_.graph.loop_while(goes_on, first, shapes,
                                    [&](const GraphValues& given) { return next = trip(given); });
      is_settled = !open_changed_sizes(shapes, first, std::span(next).subspan(1));
    }
    for (size_t i = 0; i < values_.size(); ++i) call_.set_value(values_[i], i);
    for (size_t i = 0; i < changing_.size(); ++i) call_.set_stored(last[i], changing_[i]);
    variables_.replace(names_, std::span(last).subspan(changing_.size()));
  }

 private:
  GraphValues carried(const std::vector<TfliteValue>& all) {
    GraphValues values;
    for (const size_t i : changing_) values.push_back(all[i].as_stored(call_.graph));
    append_values(values, variables_.values_of(names_));
    return values;
  }

  GraphValue condition(const std::vector<TfliteValue>& all) {
    return results_of_subgraph(call_, "cond_subgraph", all, 1).front().as_stored(call_.graph);
  }

  GraphValues trip(const GraphValues& given) {
    GraphValues next;
    variables_.in_subgraph([&] {
      std::vector<TfliteValue> inputs = values_;
      for (size_t i = 0; i < changing_.size(); ++i) inputs[changing_[i]] = {.stored = given[i]};
      variables_.replace(names_, std::span(given).subspan(changing_.size()));
      const std::vector<TfliteValue> results =
          results_of_subgraph(call_, "body_subgraph", inputs, inputs.size());
      next = carried(results);
      next.insert(next.begin(), condition(results));
    });
    return next;
  }

  static bool open_changed_sizes(std::vector<Dims>& shapes, const GraphValues& first,
                                 std::span<const GraphValue> next) {
    bool has_changed = false;
    for (size_t i = 0; i < shapes.size(); ++i) {
      for (size_t axis = 0; axis < shapes[i].size(); ++axis) {
        Dim& size = shapes[i][axis];
        if (size != first[i].shape[axis] || size == next[i].shape[axis]) continue;
        size = Dim::symbol("", {});
        has_changed = true;
      }
    }
    return has_changed;
  }

  TfliteCall& call_;
  TfliteVariables& variables_;
  std::vector<TfliteValue> values_;
  std::vector<std::string> names_;
  std::vector<size_t> changing_;
};

void convert_composite(TfliteCall& call) {
  const std::vector<TfliteValue> results =
      results_of_subgraph(call, "decomposition_subgraph", inputs_from(call, 0), call.output_count());
  for (size_t i = 0; i < results.size(); ++i) call.set_value(results[i], i);
}

void convert_var_handle(TfliteCall& call) {
  const std::string container = call.options.text("container");
  call.set_value({.variable = (container.empty() ? "" : container + "/") + call.options.text("shared_name")});
}

const std::string& variable_of(const TfliteCall& call) {
  if (!call.input(0).variable) unsupported("its variable must come from a VAR_HANDLE");
  return *call.input(0).variable;
}

}  // namespace

void add_tflite_control_flow(TfliteTable& table) {
  table.builtin["IF"] = {convert_if};
  table.builtin["WHILE"] = {[](TfliteCall& call) { WhileLoop(call).convert(); }};
  table.builtin["STABLEHLO_COMPOSITE"] = {convert_composite};
  table.builtin["CALL_ONCE"] = {[](TfliteCall& call) {
    call.walker.variables.initialize([&] { results_of_subgraph(call, "init_subgraph", {}, 0); });
  }};
  table.builtin["VAR_HANDLE"] = {convert_var_handle};
  table.builtin["READ_VARIABLE"] = {[](TfliteCall& call) {
    call.set_stored(call.walker.variables.read(variable_of(call), call.output_tensor()));
  }};
  table.builtin["ASSIGN_VARIABLE"] = {
      [](TfliteCall& call) { call.walker.variables.assign(variable_of(call), call.stored(1)); }};
}

}  // namespace tercel
