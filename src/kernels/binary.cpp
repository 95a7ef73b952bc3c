#include "kernels/binary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/binary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

template <Binary kOperation, class Tag, class V>
HWY_INLINE V combined(Tag tag, V a, V b) {
  switch (kOperation) {
    case Binary::Add: return hn::Add(a, b);
    case Binary::Sub: return hn::Sub(a, b);
    case Binary::Mul: return hn::Mul(a, b);
    case Binary::Div: return hn::Div(a, b);
    case Binary::Min: return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
    case Binary::Max: return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
    case Binary::PRelu: return hn::IfThenElse(hn::Lt(a, hn::Zero(tag)), hn::Mul(a, b), a);
  }
  return a;
}

/// One input's row, which either has an element for each column or repeats its first.
template <bool kVaries>
class InputRow {
 public:
  HWY_INLINE explicit InputRow(const float* data) : data_(data), repeated_(splat(*data)) {}
  HWY_INLINE Vec at(int64_t column) const { return kVaries ? load(data_ + column) : repeated_; }

 private:
  const float* data_;
  Vec repeated_;
};

/// For rows of at least one vector. The last vector overlaps the one before it, which is cheaper than a mask.
template <Binary kOperation, bool kFirstVaries, bool kSecondVaries>
HWY_NOINLINE void combine_rows(const BroadcastBlock& given, const float* a, const float* b, float* y) {
  const BroadcastBlock block = given;  // A copy stays in registers across the stores.
  const int64_t last = block.columns - kLanes;
  for (int64_t row = 0; row < block.rows; ++row) {
    const InputRow<kFirstVaries> first(a + block.inputs[0].at(row));
    const InputRow<kSecondVaries> second(b + block.inputs[1].at(row));
    float* out = y + block.output_at(row);
    // Computed first, because the output may be an input.
    const Vec tail = combined<kOperation>(kFloats, first.at(last), second.at(last));
    int64_t i = 0;
    for (; i + kLanes < last; i += 2 * kLanes) {
      store(combined<kOperation>(kFloats, first.at(i), second.at(i)), out + i);
      store(combined<kOperation>(kFloats, first.at(i + kLanes), second.at(i + kLanes)), out + i + kLanes);
    }
    if (i < last) store(combined<kOperation>(kFloats, first.at(i), second.at(i)), out + i);
    store(tail, out + last);
  }
}

template <Binary kOperation>
HWY_NOINLINE void combine_singly(const BroadcastBlock& given, const float* a, const float* b, float* y) {
  const BroadcastBlock block = given;
  const hn::CappedTag<float, 1> one;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t i = 0; i < block.columns; ++i) {
      const auto result = combined<kOperation>(one, hn::LoadU(one, a + block.inputs[0].at(row, i)),
                                               hn::LoadU(one, b + block.inputs[1].at(row, i)));
      hn::StoreU(result, one, y + block.output_at(row) + i);
    }
  }
}

template <Binary kOperation>
void combine_as(const BroadcastBlock& block, const float* a, const float* b, float* y) {
  const bool first_varies = block.inputs[0].step != 0;
  const bool second_varies = block.inputs[1].step != 0;
  if (block.columns < kLanes || (!first_varies && !second_varies))
    return combine_singly<kOperation>(block, a, b, y);
  if (!first_varies) return combine_rows<kOperation, false, true>(block, a, b, y);
  if (!second_varies) return combine_rows<kOperation, true, false>(block, a, b, y);
  combine_rows<kOperation, true, true>(block, a, b, y);
}

}  // namespace

void combine(Binary operation, const BroadcastBlock& block, const float* a, const float* b, float* y) {
  switch (operation) {
    case Binary::Add: return combine_as<Binary::Add>(block, a, b, y);
    case Binary::Sub: return combine_as<Binary::Sub>(block, a, b, y);
    case Binary::Mul: return combine_as<Binary::Mul>(block, a, b, y);
    case Binary::Div: return combine_as<Binary::Div>(block, a, b, y);
    case Binary::Min: return combine_as<Binary::Min>(block, a, b, y);
    case Binary::Max: return combine_as<Binary::Max>(block, a, b, y);
    case Binary::PRelu: return combine_as<Binary::PRelu>(block, a, b, y);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(combine);

void combine(Binary operation, const BroadcastBlock& block, const float* a, const float* b, float* y) {
  HWY_DYNAMIC_DISPATCH(combine)(operation, block, a, b, y);
}

}  // namespace tercel::kernels
#endif
