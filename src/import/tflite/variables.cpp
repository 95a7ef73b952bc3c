#include "import/tflite/variables.h"

namespace tercel {

const GraphValue& TfliteVariables::current(const std::string& name) {
  Variable& variable = variables_.at(name);
  if (variable.current.name.empty())
    variable.current = variable.input = graph_.add_state(name, variable.start.value());
  return variable.current;
}

GraphValue TfliteVariables::read(const std::string& name, const TfliteTensor& result) {
  if (!variables_.contains(name)) variables_[name].start = real_zeros(result, result.shape);
  const std::optional<Tensor>& start = variables_.at(name).start;
  return is_initializing_ && start ? graph_.constant("start", *start) : current(name);
}

void TfliteVariables::assign(const std::string& name, const GraphValue& value) {
  if (subgraph_depth_ > 0 && !variables_.contains(name))
    unsupported("variable '{}' gets its first value in a branch or a loop; give it one before", name);
  if (!is_initializing_) {
    variables_[name].current = value;
    return;
  }
  std::optional<Tensor> start = graph_.contents_of(value);
  if (!start) unsupported("the starting value of variable '{}' is not a constant", name);
  variables_[name] = {.start = std::move(start)};
}

void TfliteVariables::initialize(FunctionRef<void()> run) {
  if (subgraph_depth_ > 0 || is_initializing_) unsupported("it is supported only in the main subgraph");
  const auto set = [this](bool is_on) {
    is_initializing_ = is_on;
    graph_.set_folding(is_on);
  };
  set(true);
  try {
    run();
  } catch (...) {
    set(false);
    throw;
  }
  set(false);
}

std::vector<std::string> TfliteVariables::known() const {
  std::vector<std::string> names;
  for (const auto& [name, variable] : variables_) names.push_back(name);
  return names;
}

GraphValues TfliteVariables::values_of(const std::vector<std::string>& names) {
  GraphValues values;
  for (const std::string& name : names) values.push_back(current(name));
  return values;
}

void TfliteVariables::replace(const std::vector<std::string>& names, std::span<const GraphValue> values) {
  for (size_t i = 0; i < names.size(); ++i) variables_.at(names[i]).current = values[i];
}

void TfliteVariables::in_subgraph(FunctionRef<void()> run) {
  if (is_initializing_)
    unsupported("control flow is not supported where variables get their starting values");
  const std::map<std::string, Variable> before = variables_;
  const auto leave = [&] {
    --subgraph_depth_;
    for (auto& [name, variable] : variables_) {
      const auto earlier = before.find(name);
      const bool had_value = earlier != before.end() && !earlier->second.current.name.empty();
      variable.current = had_value ? earlier->second.current : variable.input;
    }
  };
  ++subgraph_depth_;
  try {
    run();
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

void TfliteVariables::declare_state() {
  for (const auto& [name, variable] : variables_) {
    if (!variable.input.name.empty() && variable.current.name != variable.input.name)
      graph_.update_state(variable.input, variable.current);
  }
}

}  // namespace tercel
