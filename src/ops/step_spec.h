// How a node holds a step's description, without knowing the steps. They are in steps/.
#pragma once

#include "ops/registry.h"

namespace tercel {

/// See steps/fused.h.
struct EpilogueSpec;

class StepSpec {
 public:
  virtual ~StepSpec() = default;

  virtual const OpDef& definition() const = 0;
  /// The type as a user knows it, for errors and profiles: "Conv".
  virtual std::string_view familiar_type() const = 0;
  virtual bool equals(const StepSpec& other) const = 0;
  virtual Traits traits() const = 0;
  /// Null unless the step ends in one.
  virtual const EpilogueSpec* epilogue() const = 0;
  /// A copy of a step that has an epilogue, with this one in its place.
  virtual std::shared_ptr<const StepSpec> with_epilogue(const EpilogueSpec& epilogue) const = 0;
};

/// The base of a step's operator. It has no plain implementation: the nodes that it replaces are that.
class StepOperator : public Operator {
 public:
  void run(RunContext& /*context*/) const final {
    fail(ErrorCode::Internal, "a step runs only through its prepared task");
  }
};

/// A `Spec` is a plain structure with `==` and these members:
///
///     std::string_view name() const;           // For tests and debugging. Nothing is decided by it.
///     std::string_view familiar_type() const;
///     std::unique_ptr<Operator> make(const NodeContext& node) const;
///
/// It may also have `Traits traits() const`, and a member `EpilogueSpec epilogue`.
template <class Spec>
class StepSpecOf final : public StepSpec {
 public:
  explicit StepSpecOf(Spec spec) : spec_(std::move(spec)) {}

  const Spec& spec() const { return spec_; }

  const OpDef& definition() const override {
    // A rule makes the step, so its inputs and outputs need no counting.
    static const OpDef definition{.schema = {.inputs = {1, Arity::kMany}, .outputs = {1, Arity::kMany}},
                                  .make = [](const NodeContext& node) {
                                    return static_cast<const StepSpecOf&>(*node.node().step).spec_.make(node);
                                  }};
    return definition;
  }

  std::string_view familiar_type() const override { return spec_.familiar_type(); }

  bool equals(const StepSpec& other) const override {
    const auto* same_kind = dynamic_cast<const StepSpecOf*>(&other);
    return same_kind && same_kind->spec_ == spec_;
  }

  Traits traits() const override {
    if constexpr (requires { spec_.traits(); }) return spec_.traits();
    return {};
  }

  const EpilogueSpec* epilogue() const override {
    if constexpr (requires { spec_.epilogue; }) return &spec_.epilogue;
    return nullptr;
  }

  std::shared_ptr<const StepSpec> with_epilogue(
      [[maybe_unused]] const EpilogueSpec& epilogue) const override {
    auto copy = std::make_shared<StepSpecOf>(spec_);
    if constexpr (requires { spec_.epilogue; }) copy->spec_.epilogue = epilogue;
    return copy;
  }

 private:
  Spec spec_;
};

/// Null unless `node` is a step of this kind. It takes null, as from a search for a producer.
template <class Spec>
const Spec* spec_of(const Node* node) {
  const auto* held = node ? dynamic_cast<const StepSpecOf<Spec>*>(node->step.get()) : nullptr;
  return held ? &held->spec() : nullptr;
}

template <class Spec>
const Spec* spec_of(const Node& node) {
  return spec_of<Spec>(&node);
}

/// `node`, with its inputs, outputs and origins, as the step that `spec` describes.
template <class Spec>
Node as_step(Node node, Spec spec) {
  node.op_type = spec.name();
  node.domain = kInternalDomain;
  node.attributes.clear();
  node.step = std::make_shared<const StepSpecOf<Spec>>(std::move(spec));
  return node;
}

template <class Spec>
Node make_step(Spec spec, std::vector<std::string> inputs, std::string output) {
  Node node;
  node.inputs = std::move(inputs);
  node.outputs.push_back(std::move(output));
  return as_step(std::move(node), std::move(spec));
}

}  // namespace tercel
