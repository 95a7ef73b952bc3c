#pragma once

#include <array>
#include <memory>

#include "ops/cache.h"

namespace tercel {

/// The value of one state of a stream. A step changes it only when `advance` follows.
///
/// It has two buffers, of which a step reads one and writes the other. Or it is a `Cache`, which grows in
/// place.
class StateValue {
 public:
  /// See `CacheSlots::is_always_extended`.
  Cache& hold_as_cache(bool is_always_extended);

  /// What the next step takes. That of a cache has the right shape, but its rows are not dense.
  const Tensor& input() const { return current_; }
  /// The value itself. It may borrow this object's memory.
  Tensor dense() const;

  /// `start` must stay as it is until the next `advance`.
  void start_from(const Tensor& start);
  /// After a step: keeps the first `length` positions along `axis`. The elements must not be strings.
  void truncate(size_t axis, int64_t length);

  /// The tensor to which a step writes the next value. It has no memory if the step extends a cache instead,
  /// which it cannot do if it `is_dense`.
  Tensor& place_next(DataType type, const Shape& shape, bool is_dense);
  const Tensor& next() const { return next_; }
  /// Whatever may fail of `advance`, so that all states of a stream advance or none does.
  void prepare_to_advance();
  void advance();
  /// After a step that failed.
  void roll_back();

 private:
  void view_cache();

  Tensor current_;
  Tensor next_;
  /// The first is the one that is written next.
  std::array<Tensor, 2> buffers_;
  std::unique_ptr<Cache> cache_;
  /// What the cache becomes after a step that did not extend it.
  Cache replacement_;
  bool is_always_extended_ = false;
};

/// Makes `view` another handle to the elements of `tensor`, without allocating.
inline void lend(const Tensor& tensor, Tensor& view) {
  TensorAccess::rebind(view, tensor.type(), tensor.shape(), tensor.size(), const_cast<void*>(tensor.data()));
}

}  // namespace tercel
