#include "import/tflite/walker.h"

#include <algorithm>

#include "base/excerpt.h"
#include "base/text.h"
#include "formats/tflite/contents.h"
#include "import/tflite/table.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr int kDeepestTfliteCalls = 16;
constexpr size_t kMostTfliteRefusals = 50;

/// An operator gives up, as something in a subgraph that it calls has been refused.
struct RefusedWithin {};

std::vector<int64_t> called_subgraphs(const TfliteOperator& op) {
  const TfliteOptions& options = op.options;
  if (op.is_custom) return {};
  if (op.type == "IF") return {options.integer("then_subgraph"), options.integer("else_subgraph")};
  if (op.type == "WHILE") return {options.integer("cond_subgraph"), options.integer("body_subgraph")};
  if (op.type == "CALL_ONCE") return {options.integer("init_subgraph")};
  if (op.type == "STABLEHLO_COMPOSITE") return {options.integer("decomposition_subgraph")};
  return {};
}

std::string_view advice_on(const TfliteOperator& op) {
  if (op.type == "edgetpu-custom-op" || op.type == "ethos-u")
    return "the file was compiled for an accelerator; use the one from before that step";
  if (op.is_custom && op.type.starts_with("Flex"))
    return "it needs all of TensorFlow; convert the model without SELECT_TF_OPS";
  return op.is_custom ? "this custom operator is not supported" : "this operator is not supported";
}

void spend_work(int64_t& work_left, size_t amount) {
  if ((work_left -= static_cast<int64_t>(amount)) < 0) {
    fail(ErrorCode::LimitExceeded,
         "its subgraphs are called so often that they come to far more operators than the file has");
  }
}

}  // namespace

class TfliteWalker::SubgraphWalk {
 public:
  SubgraphWalk(TfliteWalker& walker, int64_t index)
      : walker_(walker),
        index_(index),
        subgraph_(walker.subgraph_at(index)),
        outer_scope_(walker.graph.scope()) {
    require(walker.depth_ < kDeepestTfliteCalls,
            "subgraphs call each other without end, or more than {} deep", kDeepestTfliteCalls);
    ++walker.depth_;
  }
  SubgraphWalk(const SubgraphWalk&) = delete;
  SubgraphWalk& operator=(const SubgraphWalk&) = delete;
  ~SubgraphWalk() {
    --walker_.depth_;
    walker_.graph.set_scope(std::move(outer_scope_));
  }

  std::vector<TfliteValue> outputs_for(const std::vector<TfliteValue>& inputs) {
    require(inputs.size() == subgraph_.inputs.size(), "subgraph {} takes {}, but is given {}", index_,
            counted(std::ssize(subgraph_.inputs), "input"), inputs.size());
    spend_work(walker_.work_left_, 1 + inputs.size() + subgraph_.outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      TfliteValue& input = values_[subgraph_.inputs[i]] = inputs[i];
      if (!input.constant && !input.is_refused)
        input.quantization = quantization_of(subgraph_.tensors[subgraph_.inputs[i]]);
    }
    for (size_t i = 0; i < subgraph_.operators.size(); ++i) visit(i);
    std::vector<TfliteValue> outputs;
    for (const int64_t output : subgraph_.outputs) outputs.push_back(value_of(output));
    return outputs;
  }

  bool has_refusal() const { return has_refusal_; }

 private:
  const TfliteValue& value_of(int64_t index) {
    if (const auto found = values_.find(index); found != values_.end()) return found->second;
    const TfliteTensor& tensor = subgraph_.tensors[index];
    try {
      return values_[index] = constant_of(tensor);
    } catch (const Error& error) {
      rethrow_in(fmt::format("tensor {} ({})", index, quoted_excerpt(tensor.name)), error);
    }
  }

  TfliteValue constant_of(const TfliteTensor& tensor) {
    require_usable_type(tensor);
    const int64_t count = element_count(tensor.shape);
    require(!tensor.data.empty() || count == 0 || tensor.is_variable || tensor.sparsity,
            "it has no data, and no operator before computes it");
    if ((walker_.constant_bytes_left_ -= std::min(bytes_for(tensor.type, count), int64_t{1} << 48)) < 0)
      fail(ErrorCode::LimitExceeded, "the constants come to more than 256 MB and 16 times the file's size");
    return {.constant = tensor.is_variable ? real_zeros(tensor, tensor.shape) : tflite_contents(tensor),
            .quantization = quantization_of(tensor)};
  }

  /// A tensor's name lists all of TensorFlow's nodes that went into it.
  std::string scope_of(size_t position) const {
    constexpr size_t kLongest = 200;
    const TfliteOperator& op = subgraph_.operators[position];
    const std::string_view name =
        op.outputs.empty() ? std::string_view() : subgraph_.tensors[op.outputs.front()].name;
    const std::string_view first = name.substr(0, name.find(';'));
    return first.empty() || first.size() > kLongest ? fmt::format("{}_{}", op.type, position)
                                                    : std::string(first);
  }

  void visit(size_t position) {
    const TfliteOperator& op = subgraph_.operators[position];
    spend_work(walker_.work_left_, 1 + op.inputs.size() + op.outputs.size());
    std::optional<std::vector<TfliteValue>> results;
    try {
      if (const TfliteConverter* converter = find_tflite_converter(op)) {
        walker_.graph.set_scope(scope_of(position));
        results = converted(op, *converter);
      }
    } catch (const Error& error) {
      const std::string place =
          fmt::format("{}operator {} ({}, '{}')", index_ > 0 ? fmt::format("subgraph {}, ", index_) : "",
                      position, op.type, scope_of(position));
      walker_.refuse(Error(error.code(), fmt::format("{}: {}", place, error.what())));
    } catch (const RefusedWithin&) {  // NOLINT(bugprone-empty-catch): it has been noted.
    }
    has_refusal_ = has_refusal_ || !results;
    for (size_t i = 0; i < op.outputs.size(); ++i)
      values_[op.outputs[i]] = results ? std::move((*results)[i]) : TfliteValue{.is_refused = true};
  }

  std::optional<std::vector<TfliteValue>> converted(const TfliteOperator& op,
                                                    const TfliteConverter& converter) {
    std::vector<std::optional<TfliteValue>> inputs;
    for (const int64_t input : op.inputs) {
      inputs.push_back(input < 0 ? std::nullopt : std::optional(value_of(input)));
      if (input >= 0 && inputs.back()->is_refused) return std::nullopt;
    }
    return converter.apply(op, subgraph_, std::move(inputs), walker_);
  }

  TfliteWalker& walker_;
  int64_t index_;
  const TfliteSubgraph& subgraph_;
  std::string outer_scope_;
  std::unordered_map<int64_t, TfliteValue> values_;
  bool has_refusal_ = false;
};

TfliteWalker::TfliteWalker(const TfliteModel& source, GraphBuilder& target)
    : model(source),
      graph(target),
      variables(target),
      constant_bytes_left_((int64_t{256} << 20) + 16 * static_cast<int64_t>(source.file_bytes)) {
  // A loop's body may be converted again with more open sizes, and its condition is converted twice.
  constexpr int64_t kUsualRepeats = 8;
  for (const TfliteSubgraph& subgraph : source.subgraphs) {
    for (const TfliteOperator& op : subgraph.operators)
      work_left_ += kUsualRepeats * (1 + std::ssize(op.inputs) + std::ssize(op.outputs));
  }
}

const TfliteSubgraph& TfliteWalker::subgraph_at(int64_t index) const {
  require(index >= 0 && index < std::ssize(model.subgraphs), "an operator calls subgraph {}, of {}", index,
          model.subgraphs.size());
  return model.subgraphs[index];
}

std::set<int64_t> TfliteWalker::reachable_from(int64_t subgraph) const {
  std::set<int64_t> reached{subgraph};
  for (std::vector<int64_t> pending{subgraph}; !pending.empty();) {
    const std::vector<TfliteOperator>& operators = subgraph_at(pending.back()).operators;
    pending.pop_back();
    spend_work(work_left_, operators.size());
    for (const TfliteOperator& op : operators) {
      for (const int64_t called : called_subgraphs(op)) {
        if (reached.insert(called).second) pending.push_back(called);
      }
    }
  }
  return reached;
}

bool TfliteWalker::assigns_variables(int64_t subgraph) const {
  return std::ranges::any_of(reachable_from(subgraph), [&](int64_t index) {
    return std::ranges::count(model.subgraphs[index].operators, "ASSIGN_VARIABLE", &TfliteOperator::type) > 0;
  });
}

void TfliteWalker::refuse(const Error& error) {
  // Sizes and axes that are out of range come from the file, not from the caller.
  if (error.code() == ErrorCode::InvalidArgument) reject("{}", error.what());
  if (error.code() != ErrorCode::Unsupported) throw Error(error.code(), error.what());
  if (refusals_.size() < kMostTfliteRefusals && std::ranges::count(refusals_, error.what()) == 0)
    refusals_.emplace_back(error.what());
}

void TfliteWalker::refuse_unknown_operators() {
  std::map<std::string_view, std::vector<const TfliteOperator*>> unknown;
  for (const int64_t index : reachable_from(0)) {
    for (const TfliteOperator& op : model.subgraphs[index].operators) {
      if (!find_tflite_converter(op)) unknown[op.type].push_back(&op);
    }
  }
  for (const auto& [type, uses] : unknown) {
    refuse(Error(ErrorCode::Unsupported,
                 fmt::format("{} ({}): {}", quoted_excerpt(type), counted(std::ssize(uses), "use"),
                             advice_on(*uses.front()))));
  }
}

std::vector<TfliteValue> TfliteWalker::convert_main(const std::vector<TfliteValue>& inputs) {
  refuse_unknown_operators();
  std::vector<TfliteValue> outputs;
  try {
    outputs = SubgraphWalk(*this, 0).outputs_for(inputs);
    if (refusals_.empty()) variables.declare_state();
  } catch (const Error& error) {
    // A refused operator may be why a later one seems wrong.
    if (refusals_.empty()) refuse(error);
  }
  if (refusals_.empty()) return outputs;
  if (refusals_.size() == 1) unsupported("{}", refusals_.front());
  unsupported("{}{} parts of the model cannot be converted:\n  {}",
              refusals_.size() == kMostTfliteRefusals ? "at least " : "", refusals_.size(),
              join(refusals_, "\n  "));
}

std::vector<TfliteValue> TfliteWalker::convert_called(int64_t subgraph,
                                                      const std::vector<TfliteValue>& inputs) {
  SubgraphWalk walk(*this, subgraph);
  std::vector<TfliteValue> outputs = walk.outputs_for(inputs);
  if (walk.has_refusal()) throw RefusedWithin();
  return outputs;
}

}  // namespace tercel
