#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "cli/common/table.h"
#include "formats/json/json_writer.h"
#include "formats/model/normalization.h"
#include "graph/model_access.h"
#include "runtime/summary.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr std::array kShapeStates{ShapeState::Static, ShapeState::Dynamic, ShapeState::Unknown};

int64_t count_in_state(const ModelSummary& summary, ShapeState state) {
  return std::count_if(summary.operators.begin(), summary.operators.end(),
                       [&](const OperatorSummary& op) { return op.state == state; });
}

std::map<std::string, int64_t> opsets_by_domain(const Model& model) {
  std::map<std::string, int64_t> versions;
  for (const OpsetImport& opset : ModelAccess::definition(model).opsets) {
    versions[opset.domain.empty() ? "ai.onnx" : opset.domain] = opset.version;
  }
  return versions;
}

struct TypeTotal {
  std::string type;
  int64_t count = 0;
  int64_t dynamic = 0;
  Cost flops{0, true};
};

/// The commonest first.
std::vector<TypeTotal> totals_by_type(const ModelSummary& summary) {
  std::map<std::string, TypeTotal> by_type;
  for (const OperatorSummary& op : summary.operators) {
    TypeTotal& total = by_type.try_emplace(op.type, TypeTotal{op.type}).first->second;
    ++total.count;
    total.dynamic += op.state == ShapeState::Dynamic ? 1 : 0;
    total.flops += op.flops;
  }
  std::vector<TypeTotal> totals;
  totals.reserve(by_type.size());
  for (const auto& [type, total] : by_type) totals.push_back(total);
  std::stable_sort(totals.begin(), totals.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return totals;
}

std::string cost_text(const Cost& cost, std::string (*amount_text)(int64_t)) {
  if (cost.complete) return amount_text(cost.amount);
  return cost.amount > 0 ? "at least " + amount_text(cost.amount) : "unknown";
}

std::string flops_cell(const Cost& flops) {
  return flops.complete && flops.amount == 0 ? "" : cost_text(flops, scaled_number);
}

void print_signature(std::string_view title, const std::vector<ValueSummary>& values) {
  print_heading(title);
  Table table({{}, {}});
  for (const ValueSummary& value : values) table.add_row({value.name, describe(value.info)});
  table.print();
}

std::array<std::pair<std::string, Tensor>, 3> normalization_by_option(const Model& model) {
  const StoredNormalization stored = stored_normalization(ModelAccess::definition(model).graph);
  return {{{"mean", stored.mean}, {"std", stored.deviation}, {"scale", stored.scale}}};
}

std::string first_numbers_text(const Tensor& numbers) {
  constexpr int64_t kMostShown = 12;
  std::vector<std::string> shown(std::min(numbers.size(), kMostShown));
  for (int64_t i = 0; i < std::ssize(shown); ++i) shown[i] = element_text(numbers, i);
  if (numbers.size() > kMostShown) shown.push_back(fmt::format("and {} more", numbers.size() - kMostShown));
  return join(shown);
}

void print_totals(const Model& model, const ModelSummary& summary) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : opsets_by_domain(model))
    opsets.push_back(fmt::format("{} {}", domain, version));
  Cost peak{summary.weight_bytes, true};
  peak += summary.arena_bytes;

  print_heading("Model");
  Table table({{}, {}});
  table.add_row({"opsets", join(opsets)});
  if (!model.labels().empty()) table.add_row({"labels", join(model.labels())});
  for (const auto& [option, numbers] : normalization_by_option(model)) {
    if (numbers.size() > 0) table.add_row({option, first_numbers_text(numbers)});
  }
  table.add_row({"parameters", grouped_number(summary.parameters)});
  table.add_row({"FLOPs", cost_text(summary.flops, scaled_number)});
  table.add_row({"peak memory",
                 fmt::format("{} (weights {}, arena {})", cost_text(peak, bytes_text),
                             bytes_text(summary.weight_bytes), cost_text(summary.arena_bytes, bytes_text))});
  table.print();
  if (summary.open_dims_as_one) {
    print_wrapped("FLOPs and memory take open dimensions as 1; choose with --dim or --shape.", 2);
  }
}

void print_operator_types(const ModelSummary& summary) {
  std::vector<std::string> states;
  for (const ShapeState state : kShapeStates) {
    const int64_t count = count_in_state(summary, state);
    if (count > 0 || state != ShapeState::Unknown)
      states.push_back(fmt::format("{} {}", count, to_string(state)));
  }
  print_heading(fmt::format("{}: {}", counted(std::ssize(summary.operators), "operator"), join(states)));
  Table table({{"type"}, number_column("count"), number_column("dynamic"), number_column("FLOPs")});
  for (const TypeTotal& total : totals_by_type(summary)) {
    table.add_row({total.type, std::to_string(total.count),
                   total.dynamic > 0 ? std::to_string(total.dynamic) : "", flops_cell(total.flops)});
  }
  table.print();
}

void print_causes(const ModelSummary& summary) {
  if (summary.causes.empty()) return;
  print_heading("Why operators are dynamic");
  for (size_t i = 0; i < summary.causes.size(); ++i) {
    const CauseSummary& cause = summary.causes[i];
    print_wrapped(fmt::format("({}) {}: {}", i + 1, counted(cause.operators, "operator"), cause.text), 2);
    if (!cause.pin.empty()) print_line("      pin it with " + styled(printable(cause.pin), Style::Bold));
  }
}

void print_operators(const ModelSummary& summary) {
  print_heading("Each operator");
  Table table({{"name"}, {"type"}, {"output"}, number_column("FLOPs"), {"dynamic"}});
  for (const OperatorSummary& op : summary.operators) {
    std::vector<std::string> outputs;
    for (const ValueSummary& output : op.outputs) outputs.push_back(describe(output.info));
    std::vector<std::string> causes;
    for (const size_t cause : op.causes) causes.push_back(std::to_string(cause + 1));
    const std::string state = op.state == ShapeState::Static    ? "no"
                              : op.state == ShapeState::Unknown ? "unknown"
                                                                : fmt::format("({})", join(causes));
    table.add_row({op.name, op.type, join(outputs), flops_cell(op.flops), state});
  }
  table.print();
}

void print_unsupported(const ModelSummary& summary) {
  if (summary.missing.empty()) return;
  print_heading("Tercel cannot run this model", Style::Red);
  for (const Missing& missing : summary.missing) {
    const std::string others = missing.count > 1 ? fmt::format(" and {} more", missing.count - 1) : "";
    print_wrapped(fmt::format("{}{}: {}", missing.node, others, missing.what), 2);
  }
}

/// In ONNX's notation, as `ValueSpec::type` is.
std::string inferred_type_text(const ValueInfo& info) {
  const std::string inner = info.inner.empty() ? "?" : inferred_type_text(info.inner.front());
  const std::string text = info.kind == TypeKind::Tensor     ? fmt::format("tensor({})", info.type)
                           : info.kind == TypeKind::Sequence ? fmt::format("seq({})", inner)
                           : info.kind == TypeKind::Map      ? fmt::format("map({},{})", info.type, inner)
                                                             : "?";
  return info.optional ? fmt::format("optional({})", text) : text;
}

void write_signature(JsonWriter& json, const std::vector<ValueSummary>& values) {
  json.objects(values, [&](const ValueSummary& value) {
    json.key("name").string(value.name);
    json.key("type").string(inferred_type_text(value.info));
    if (!value.info.shape) return json.key("shape").null();
    json.key("shape").list(*value.info.shape, [&](const Dim& dim) {
      dim.known() ? json.integer(dim.value()) : json.string(dim.to_string());
    });
  });
}

void write_cost(JsonWriter& json, const Cost& cost) {
  cost.complete ? json.integer(cost.amount) : json.null();
}

void write_totals(JsonWriter& json, const Model& model, const ModelSummary& summary) {
  json.key("opsets").object([&] {
    for (const auto& [domain, version] : opsets_by_domain(model)) json.key(domain).integer(version);
  });
  json.key("labels").list(model.labels(), [&](const std::string& label) { json.string(label); });
  for (const auto& step : normalization_by_option(model)) {
    json.key(step.first).array([&] {
      for (int64_t i = 0; i < step.second.size(); ++i) json.element(step.second, i);
    });
  }
  json.key("parameters").integer(summary.parameters);
  write_cost(json.key("flops"), summary.flops);
  json.key("weight_bytes").integer(summary.weight_bytes);
  write_cost(json.key("arena_bytes"), summary.arena_bytes);
  json.key("open_dims_as_one").boolean(summary.open_dims_as_one);
  json.key("types").object([&] {
    for (const TypeTotal& total : totals_by_type(summary)) json.key(total.type).integer(total.count);
  });
  json.key("states").object([&] {
    for (const ShapeState state : kShapeStates)
      json.key(to_string(state)).integer(count_in_state(summary, state));
  });
}

void write_problems(JsonWriter& json, const ModelSummary& summary) {
  json.key("causes").objects(summary.causes, [&](const CauseSummary& cause) {
    json.key("cause").string(cause.text);
    json.key("count").integer(cause.operators);
    cause.pin.empty() ? json.key("pin").null() : json.key("pin").string(cause.pin);
  });
  json.key("unsupported").objects(summary.missing, [&](const Missing& missing) {
    json.key("reason").string(missing.what);
    json.key("count").integer(missing.count);
  });
}

void write_operators(JsonWriter& json, const ModelSummary& summary) {
  json.objects(summary.operators, [&](const OperatorSummary& op) {
    json.key("name").string(op.name);
    json.key("type").string(op.type);
    json.key("state").string(to_string(op.state));
    json.key("causes").list(op.causes, [&](size_t cause) { json.string(summary.causes[cause].text); });
    write_cost(json.key("flops"), op.flops);
    write_signature(json.key("outputs"), op.outputs);
  });
}

class InspectCommand final : public Command {
 public:
  Usage usage() override {
    return {"inspect",
            "Show a model's shapes, costs and operators",
            model_.around({flag_option("--ops", "List every operator", each_operator_), json_option(json_)}),
            {"tercel inspect model.onnx", "tercel inspect bert.onnx --dim batch=1 --dim sequence=128 --ops",
             "tercel inspect model.onnx --json"}};
  }

  void execute() override {
    const Model model = model_.load();
    const ModelSummary summary = summarize(ModelAccess::definition(model));
    for (const std::string& warning : summary.warnings) report_warning(warning);
    json_ ? write_summary(model, summary) : print_summary(model, summary);
  }

 private:
  void print_summary(const Model& model, const ModelSummary& summary) const {
    print_signature("Inputs", summary.inputs);
    print_signature("Outputs", summary.outputs);
    print_totals(model, summary);
    print_operator_types(summary);
    if (each_operator_) print_operators(summary);
    print_causes(summary);
    print_unsupported(summary);
  }

  void write_summary(const Model& model, const ModelSummary& summary) const {
    JsonWriter json(print);
    json.object([&] {
      write_signature(json.key("inputs"), summary.inputs);
      write_signature(json.key("outputs"), summary.outputs);
      write_totals(json, model, summary);
      write_problems(json, summary);
      if (each_operator_) write_operators(json.key("operators"), summary);
    });
  }

  ModelOptions model_;
  bool each_operator_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace tercel
