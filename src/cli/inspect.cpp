#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "cli/common/table.h"
#include "graph/model_access.h"
#include "jobs/inspection.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

std::string cost_text(const Cost& cost, std::string (*amount_text)(int64_t)) {
  if (cost.complete) return amount_text(cost.amount);
  return cost.amount > 0 ? "at least " + amount_text(cost.amount) : "unknown";
}

std::string flops_cell(const Cost& flops) {
  return flops.complete && flops.amount == 0 ? "" : cost_text(flops, scaled_number);
}

std::string end_notes_text(const EndNotes& notes) {
  std::vector<std::string> parts;
  if (const auto& how = notes.quantization)
    parts.push_back(fmt::format("scale {}, zero point {}", how->scale, how->zero_point));
  if (!notes.expected_mean.empty()) {
    parts.push_back(fmt::format("expects mean {} and std {} taken out", fmt::join(notes.expected_mean, ","),
                                fmt::join(notes.expected_deviation, ",")));
  }
  return join(parts, "; ");
}

/// State has a table of its own.
void print_ends(const Model& model, const ModelSummary& summary) {
  const std::vector<StatePair> state = declared_state(ModelAccess::definition(model));
  std::map<std::string, EndNotes> notes = notes_on_ends(model);
  Table states({{}, {}, {}});
  for (const bool is_input : {true, false}) {
    print_heading(is_input ? "Inputs" : "Outputs");
    Table table({{}, {}, {}});
    for (const ValueSummary& value : is_input ? summary.inputs : summary.outputs) {
      const auto pair =
          std::ranges::find(state, value.name, is_input ? &StatePair::input : &StatePair::output);
      if (pair == state.end()) {
        table.add_row({value.name, describe(value.info), end_notes_text(notes[value.name])});
      } else if (is_input) {
        states.add_row({value.name, describe(value.info), "from " + pair->output});
      }
    }
    table.print();
  }
  if (state.empty()) return;
  print_heading("State");
  states.print();
}

std::string first_labels_text(std::vector<std::string> labels) {
  constexpr size_t kMostShown = 40;
  if (const size_t count = labels.size(); count > kMostShown) {
    labels.resize(kMostShown);
    labels.push_back(fmt::format("and {} more", count - kMostShown));
  }
  return join(labels);
}

std::string first_numbers_text(const Tensor& numbers) {
  constexpr int64_t kMostShown = 12;
  std::vector<std::string> shown(std::min(numbers.size(), kMostShown));
  for (int64_t i = 0; i < std::ssize(shown); ++i) shown[i] = element_text(numbers, i);
  if (numbers.size() > kMostShown) shown.push_back(fmt::format("and {} more", numbers.size() - kMostShown));
  return join(shown);
}

std::string peak_memory_text(const ModelSummary& summary) {
  if (!summary.load_bytes.complete) return "unknown";
  return fmt::format("{} (loading {}; then session {}, arena {})", cost_text(summary.peak_bytes, bytes_text),
                     bytes_text(summary.load_bytes.amount), bytes_text(summary.session_bytes.amount),
                     cost_text(summary.arena_bytes, bytes_text));
}

void print_totals(const Model& model, const ModelSummary& summary) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : opsets_by_domain(model))
    opsets.push_back(fmt::format("{} {}", domain, version));

  print_heading("Model");
  Table table({{}, {}});
  table.add_row({"opsets", join(opsets)});
  if (!model.labels().empty()) table.add_row({"labels", first_labels_text(model.labels())});
  for (const auto& [option, numbers] : normalization_by_option(model)) {
    if (numbers.size() > 0) table.add_row({option, first_numbers_text(numbers)});
  }
  for (const auto& [name, text] : stored_preprocessing(ModelAccess::definition(model)))
    table.add_row({name, text});
  table.add_row({"parameters", grouped_number(summary.parameters)});
  table.add_row({"weights", bytes_text(summary.weight_bytes)});
  table.add_row({"FLOPs", cost_text(summary.flops, scaled_number)});
  table.add_row({"peak memory", peak_memory_text(summary)});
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

std::string steps_cell(const OperatorSummary& op, const ModelSummary& summary) {
  if (!summary.steps) return "unknown";
  std::vector<std::string> steps;
  for (const size_t step : op.steps) steps.push_back(fmt::format("{} {}", step + 1, (*summary.steps)[step]));
  return steps.empty() ? "none" : join(steps);
}

void print_near_misses(const ModelSummary& summary) {
  std::map<std::string_view, std::vector<std::string>> names_by_reason;
  for (const OperatorSummary& op : summary.operators) {
    if (!op.near_miss.empty()) names_by_reason[op.near_miss].push_back(op.name);
  }
  if (names_by_reason.empty()) return;
  print_heading("Why operators did not fuse, or have no fast kernel");
  for (const auto& [reason, names] : names_by_reason)
    print_wrapped(fmt::format("{}: {}", join(names), reason), 2);
}

void print_operators(const ModelSummary& summary) {
  print_heading("Each operator");
  Table table({{"name"}, {"type"}, {"output"}, number_column("FLOPs"), {"dynamic"}, {"step"}});
  for (const OperatorSummary& op : summary.operators) {
    std::vector<std::string> outputs;
    for (const ValueSummary& output : op.outputs) outputs.push_back(describe(output.info));
    std::vector<std::string> causes;
    for (const size_t cause : op.causes) causes.push_back(std::to_string(cause + 1));
    const std::string state = op.state == ShapeState::Static    ? "no"
                              : op.state == ShapeState::Unknown ? "unknown"
                                                                : fmt::format("({})", join(causes));
    table.add_row({op.name, op.type, join(outputs), flops_cell(op.flops), state, steps_cell(op, summary)});
  }
  table.print();
  print_near_misses(summary);
}

void print_plain_operators(const ModelSummary& summary) {
  constexpr size_t kMostNames = 3;
  std::map<std::string_view, std::vector<std::string>> names_by_type;
  for (const OperatorSummary& op : summary.operators) {
    if (op.takes_plain_path) names_by_type[op.type].push_back(op.name);
  }
  if (names_by_type.empty()) return;
  print_heading("On the plain path, without a fast kernel");
  for (auto& [type, names] : names_by_type) {
    const size_t more = names.size() - std::min(names.size(), kMostNames);
    names.resize(names.size() - more);
    print_wrapped(
        fmt::format("{}: {}{}", type, join(names), more > 0 ? fmt::format(" and {} more", more) : ""), 2);
  }
  print_line("  'tercel profile' shows whether they matter.");
}

void print_unsupported(const ModelSummary& summary) {
  if (summary.missing.empty()) return;
  print_heading("Tercel cannot run this model", Style::Red);
  for (const Missing& missing : summary.missing) {
    const std::string others = missing.count > 1 ? fmt::format(" and {} more", missing.count - 1) : "";
    print_wrapped(fmt::format("{}{}: {}", missing.node, others, missing.what), 2);
  }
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
    json_ ? write_summary(model, summary, each_operator_, print) : print_summary(model, summary);
  }

 private:
  void print_summary(const Model& model, const ModelSummary& summary) const {
    print_ends(model, summary);
    print_totals(model, summary);
    print_operator_types(summary);
    if (each_operator_) print_operators(summary);
    print_plain_operators(summary);
    print_causes(summary);
    print_unsupported(summary);
  }

  ModelOptions model_;
  bool each_operator_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace tercel
