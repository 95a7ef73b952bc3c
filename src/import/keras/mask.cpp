#include "import/keras/mask.h"

namespace tercel {

SharedMask mask_from(const GraphValue& steps) {
  return steps.name.empty() ? nullptr : std::make_shared<const KerasMask>(KerasMask{steps});
}

SharedMask lost_mask(const KerasLayer& layer) {
  return std::make_shared<const KerasMask>(KerasMask{.lost_in = describe(layer)});
}

SharedMask mask_on(const GraphValue& x) {
  return x.attachment.has_value() ? std::any_cast<SharedMask>(x.attachment) : nullptr;
}

bool has_mask(const GraphValue& x) { return mask_on(x) != nullptr; }

void set_mask(GraphValue& x, SharedMask mask) { x.attachment = std::move(mask); }

GraphValue with_mask(GraphValue x, const GraphValue& steps) {
  set_mask(x, mask_from(steps));
  return x;
}

GraphValue kept_steps(const GraphValue& x) {
  const SharedMask mask = mask_on(x);
  if (!mask) return {};
  if (!mask->lost_in.empty()) {
    unsupported("it needs a mask that cannot be followed through {}; pass the mask to it explicitly",
                mask->lost_in);
  }
  return mask->steps;
}

}  // namespace tercel
