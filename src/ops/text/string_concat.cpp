#include "base/memory_budget.h"
#include "ops/common/broadcast.h"
#include "ops/math/broadcast_loop.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class StringConcat final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::String});
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, broadcast_shapes(context.shape(0), context.shape(1)));
  }

  void run(RunContext& context) const override {
    const auto join = [](const std::string& first, const std::string& second) {
      MemoryBudget::charge_for_the_run(first.size() + second.size());
      std::string both;
      both.reserve(first.size() + second.size());
      both.append(first).append(second);
      return both;
    };
    binary_loop(context).transform(context.input(0).values<std::string>().data(),
                                   context.input(1).values<std::string>().data(),
                                   context.output(0).mutable_values<std::string>().data(), join);
  }
};

}  // namespace

void register_string_concat(OpRegistry& registry) {
  registry.add<StringConcat>("StringConcat", {.since = 20, .inputs = {2}});
}

}  // namespace tercel
