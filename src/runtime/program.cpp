#include "runtime/program.h"

#include <algorithm>
#include <unordered_map>

#include "base/aligned_buffer.h"
#include "graph/scope.h"
#include "ops/control/body.h"
#include "ops/registry.h"
#include "optimize/half_precision.h"
#include "optimize/narrow.h"
#include "optimize/narrow_tables.h"
#include "optimize/nodes.h"
#include "optimize/operator_bytes.h"
#include "optimize/passes.h"
#include "optimize/share_weights.h"
#include "runtime/causes.h"
#include "runtime/step_kinds.h"
#include "runtime/step_order.h"
#include "tensor/weights.h"

namespace tercel {
namespace {

/// By the node's label. Empty where nodes of several types share one, as those of a function's body do.
using WrittenTypes = std::unordered_map<std::string, std::string>;

void note_written_types(const Graph& graph, WrittenTypes& types) {
  for (const Node& node : graph.nodes) {
    for (const std::string& origin : node.origins) {
      std::string& type = types.try_emplace(origin, node.op_type).first->second;
      if (type != node.op_type) type.clear();
    }
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& inner : attribute.graphs) note_written_types(inner, types);
    }
  }
}

class ProgramBuilder {
 public:
  ProgramBuilder(Analysis& analysis, const WrittenTypes& written_types, int threads, bool fast,
                 bool top_level)
      : analysis_(analysis),
        written_types_(written_types),
        top_level_(top_level),
        program_{.fast = fast, .is_subgraph = !top_level, .threads = threads} {}

  Program build(const Graph& graph, std::span<const std::string> captures) {
    slots_.reserve(graph.nodes.size());
    uses_left_.reserve(graph.nodes.size());
    for (const ValueDecl& input : graph.inputs) program_.inputs.push_back(define(input.name));
    for (const std::string& name : captures) program_.inputs.push_back(define(name));
    count_uses(graph);
    program_.steps = build_steps(graph.nodes);
    for (const ValueDecl& output : graph.outputs)
      program_.outputs.push_back(use(output.name, /*packed=*/false));
    order_steps(program_);
    return std::move(program_);
  }

 private:
  /// With its operator and its slots, as measured.
  static constexpr size_t kBytesPerStep = 1024;

  /// The plain path runs an If's branches as subgraphs, and so is a reference for this.
  bool has_inline_branches(const Node& node) const {
    return program_.fast && node.op_type == "If" && has_subgraphs(node);
  }

  void count_uses(const Graph& graph) {
    for (const ValueDecl& output : graph.outputs) ++uses_left_[output.name];
    for (const Node& node : graph.nodes) {
      const bool is_inline = has_inline_branches(node);
      for (const std::string& name : is_inline ? node.inputs : used_values(node)) ++uses_left_[name];
      if (!is_inline) continue;
      for (const Attribute& attribute : node.attributes) {
        for (const Graph& branch : attribute.graphs) count_uses(branch);
      }
    }
  }

  /// Both branches of an If define its outputs.
  int define(const std::string& name) {
    const auto [entry, is_new] = slots_.try_emplace(name, static_cast<int>(program_.constants.size()));
    if (!is_new) return entry->second;
    const ValueInfo& info = analysis_.facts.at(name);
    program_.constants.emplace_back();
    program_.uses.push_back({.follows_from_shapes = info.constant || info.content_causes});
    return entry->second;
  }

  int use(const std::string& name, bool packed) {
    ValueInfo& info = analysis_.facts.at(name);
    if (!slots_.contains(name)) program_.constants[define(name)] = without_contents(info);
    const int slot = slots_.at(name);
    ++program_.uses[slot].readers;
    ValueInfo& held = program_.constants[slot];
    if (held.kind == TypeKind::Unknown) return slot;
    if (!packed && !held.constant && info.constant) {
      // What is read-only lies in the model's file or in the caller's bytes, which may change or go.
      if (TensorAccess::is_read_only(*info.constant)) {
        info.constant = lasting_copy(*info.constant);
      } else if (top_level_ && !TensorAccess::is_sole_owner(*info.constant)) {
        // The model's own copy, which nothing has charged beyond the load.
        program_.charges.emplace_back(info.constant->byte_size(), MemoryCharge::Term::Session);
      }
      held.constant = info.constant;
    }
    if (packed && info.constant) drop_file_pages(*info.constant);
    if (--uses_left_[name] == 0 && top_level_) info.constant.reset();
    return slot;
  }

  std::vector<Step> build_steps(std::span<const Node> nodes) {
    size_t kept = nodes.size() * kBytesPerStep;
    for (const Node& node : nodes) kept += operator_bytes(node).kept;
    program_.charges.emplace_back(kept, MemoryCharge::Term::Session);
    std::vector<Step> steps;
    steps.reserve(nodes.size());
    for (const Node& node : nodes) {
      try {
        steps.push_back(has_inline_branches(node) ? build_choice(node) : build_step(node));
      } catch (const Error& error) {
        rethrow_in(describe(node), error);
      }
    }
    return steps;
  }

  Step named_step(const Node& node) {
    Step step;
    step.node = {.op_type = node.op_type,
                 .domain = node.domain,
                 .outputs = node.outputs,
                 .origins = node.origins,
                 .step = node.step,
                 .near_miss = node.near_miss};
    if (!node.origins.empty() && written_types_.contains(node.origins.front()))
      step.written_type = written_types_.at(node.origins.front());
    if (top_level_)
      step.dynamic_cause = *program_.dynamic_causes.insert(dynamic_cause_of(node, analysis_)).first;
    return step;
  }

  Step build_choice(const Node& node) {
    Step step = named_step(node);
    step.inputs = step.reads = {use(node.inputs.front(), /*packed=*/false)};
    for (const std::string_view attribute : {"then_branch", "else_branch"}) {
      Graph graph = find_attribute(node, attribute)->graphs.front();
      remove_dead_nodes(graph);
      // The node is not dead, so it has an output, and neither branch is left empty.
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (!node.outputs[i].empty()) graph.nodes.push_back(identity_for(node, i, graph.outputs[i].name));
      }
      step.branches.push_back(build_steps(graph.nodes));
    }
    return step;
  }

  /// False for a step that is planned only once, whatever the inputs, and for one whose operator may have
  /// read a constant at load that its kind would not show.
  bool may_share_plans(const Node& node) const {
    bool varies = false;
    for (const std::string& name : node.inputs) {
      if (name.empty() || program_.is_constant(slots_.at(name))) continue;
      const ValueInfo& info = analysis_.facts.at(name);
      if (info.constant) return false;
      varies = varies || !static_shape(info) || info.content_causes;
    }
    return varies;
  }

  Step build_step(const Node& node) {
    const std::vector<const ValueInfo*> inputs = input_facts(node, analysis_);
    const OpDef& definition = definition_of(node);
    Step step = named_step(node);
    step.op = definition.make(NodeContext(node, inputs));
    step.subgraphs = compile_subgraphs(node, step.reads);
    step.inferred = !step.op->makes_outputs() || (!definition.schema.any_kind && step.subgraphs.empty());

    const SmallInts packed = program_.fast ? step.op->pack(InputInfos(inputs)) : SmallInts();
    for (const std::string& name : node.inputs) {
      const bool is_packed = std::find(packed.begin(), packed.end(), std::ssize(step.inputs)) != packed.end();
      step.inputs.push_back(name.empty() ? StepSlots::kNoSlot
                                         : step.reads.emplace_back(use(name, is_packed)));
    }
    for (const std::string& name : node.outputs)
      step.outputs.push_back(name.empty() ? StepSlots::kNoSlot : define(name));
    if (step.inferred && may_share_plans(node)) step.kind = kinds_.kind_of(node, step, program_);
    return step;
  }

  std::vector<Subgraph> compile_subgraphs(const Node& node, std::vector<int>& reads) {
    std::vector<Subgraph> subgraphs;
    for (const Attribute& attribute : node.attributes) {
      if (attribute.kind != AttributeKind::Graph) continue;
      Graph graph = attribute.graphs.front();
      remove_dead_nodes(graph);
      // Constants are not passed in: the subgraph holds or packs its own.
      std::vector<std::string> captures = captured_values(graph);
      std::erase_if(captures,
                    [&](const std::string& name) { return analysis_.facts.at(name).constant.has_value(); });
      std::vector<int> slots;
      for (const std::string& name : captures)
        slots.push_back(reads.emplace_back(use(name, /*packed=*/false)));
      Program program =
          ProgramBuilder(analysis_, written_types_, program_.threads, program_.fast, /*top_level=*/false)
              .build(graph, captures);
      subgraphs.push_back({attribute.name, std::move(slots), std::make_unique<Program>(std::move(program))});
    }
    return subgraphs;
  }

  Analysis& analysis_;
  const WrittenTypes& written_types_;
  bool top_level_;
  Program program_;
  StepKinds kinds_;
  std::unordered_map<std::string, int> slots_;
  std::unordered_map<std::string, int64_t> uses_left_;
};

}  // namespace

[[gnu::noinline]] void rethrow_in_step(const Step& step, const Error& error) {
  const ErrorCode code = error.code() == ErrorCode::InvalidModel ? ErrorCode::InvalidArgument : error.code();
  Node node = step.node;
  node.op_type = step.written_type.empty() ? familiar_type(step.node) : step.written_type;
  try {
    rethrow_in(describe(node), Error(code, error.what()));
  } catch (const Error& located) {
    if (step.enclosing) rethrow_in_step(*step.enclosing, located);
    throw;
  }
}

int chosen_branch(const Step& step, const Value& condition) {
  return step.branches[truth_of(condition) ? 0 : 1].front().position;
}

void optimize_for_cpu(Analysis& analysis) {
  gather_before_widening(analysis);
  compute_halves_as_floats(analysis);
  note_integer_operators(analysis);
  simplify(analysis);
  lower(analysis);
  share_weights(analysis);
}

Program compile(Analysis analysis, int threads, bool optimize) {
  const AlignedBuffer::OffTheHeap off_the_heap;
  WrittenTypes written_types;
  note_written_types(analysis.graph, written_types);
  if (optimize) {
    optimize_for_cpu(analysis);
    require_supported(analysis, {});
  } else {
    write_integer_operators(analysis);
  }
  remove_dead_nodes(analysis.graph);
  std::vector<ValueInfo> output_facts;
  for (const ValueDecl& output : analysis.graph.outputs)
    output_facts.push_back(without_contents(analysis.facts.at(output.name)));
  Program program = ProgramBuilder(analysis, written_types, threads, optimize, /*top_level=*/true)
                        .build(analysis.graph, {});
  program.output_facts = std::move(output_facts);
  return program;
}

}  // namespace tercel
