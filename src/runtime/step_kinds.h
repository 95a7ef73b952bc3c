#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/program.h"

namespace tercel {

/// Finds the steps that repeat in each layer of a model: those with the same operator, attributes and
/// constants.
class StepKinds {
 public:
  /// `Step::kNoKind` for a node that has weights or long attributes, which would seldom repay comparing.
  int kind_of(const Node& node, const Step& step, const Program& program);

 private:
  struct Kind {
    int number;
    std::shared_ptr<const StepSpec> spec;
  };

  /// By all that is compared but the specs.
  std::unordered_map<std::string, std::vector<Kind>> kinds_;
  int count_ = 0;
};

}  // namespace tercel
