#include "formats/tflite/contents.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "tensor/data_type.h"
#include "tensor/file_bytes.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// Walks the levels of a sparse tensor, and puts each stored element in its place.
class Densifier {
 public:
  explicit Densifier(const TfliteTensor& tensor)
      : source_(tensor.data), sparsity_(*tensor.sparsity), dense_(Tensor::zeros(tensor.shape, tensor.type)) {
    measure_levels();
  }

  Tensor densified() {
    // Compressed levels may share their segments.
    steps_left_ = checked_mul(dense_.size() + 1, std::ssize(levels_) + 1);
    if (dense_.size() > 0) visit(0, 0, 0);
    return dense_;
  }

 private:
  struct Level {
    std::int64_t size = 0;
    /// In the dense tensor.
    std::int64_t stride = 0;
  };

  static void expect(bool condition, std::string_view fault) {
    if (!condition) fail(ErrorCode::InvalidModel, "its sparse form is damaged: {}", fault);
  }

  void measure_levels() {
    const std::vector<std::int64_t>& order = sparsity_.traversal_order;
    const std::size_t rank = dense_.shape().size();
    std::vector<std::int64_t> axes(rank + sparsity_.block_map.size());
    std::iota(axes.begin(), axes.end(), 0);
    expect(sparsity_.block_map.size() <= rank && sparsity_.levels.size() == axes.size() &&
               std::ranges::is_permutation(order, axes),
           "its levels do not match its axes");
    std::vector<Level> by_axis;
    const SmallInts strides = strides_of(dense_.shape());
    for (std::size_t axis = 0; axis < rank; ++axis) by_axis.push_back({dense_.shape()[axis], strides[axis]});
    for (const std::int64_t axis : sparsity_.block_map) {
      const std::int64_t block =
          sparsity_.levels[std::ranges::find(order, by_axis.size()) - order.begin()].dense_size;
      expect(axis >= 0 && std::cmp_less(axis, rank) && block > 0 && by_axis[axis].size % block == 0,
             "a block does not divide its axis");
      by_axis.push_back({block, by_axis[axis].stride});
      by_axis[axis] = {by_axis[axis].size / block, by_axis[axis].stride * block};
    }
    for (const std::int64_t axis : order) levels_.push_back(by_axis[axis]);
  }

  void visit(std::size_t depth, std::int64_t position, std::int64_t target) {
    expect(--steps_left_ >= 0, "it names more elements than there are");
    if (depth == levels_.size()) {
      const std::size_t size = element_size(dense_.type());
      expect(std::cmp_less(position, source_.size() / size), "it has too few values");
      std::memcpy(static_cast<std::byte*>(dense_.mutable_data()) + target * size, &source_[position * size],
                  size);
      return;
    }
    const auto [size, stride] = levels_[depth];
    const TfliteSparseLevel& stored = sparsity_.levels[depth];
    if (stored.segments.empty()) {
      for (std::int64_t i = 0; i < size; ++i)
        visit(depth + 1, checked_mul(position, size) + i, target + i * stride);
      return;
    }
    expect(position + 1 < std::ssize(stored.segments), "it has too few segments");
    for (std::int64_t i = stored.segments[position]; i < stored.segments[position + 1]; ++i) {
      expect(i >= 0 && i < std::ssize(stored.indices) && stored.indices[i] >= 0 && stored.indices[i] < size,
             "an index is out of range");
      visit(depth + 1, i, target + stored.indices[i] * stride);
    }
  }

  std::span<const std::byte> source_;
  const TfliteSparsity& sparsity_;
  Tensor dense_;
  std::vector<Level> levels_;
  std::int64_t steps_left_ = 0;
};

}  // namespace

Tensor tflite_contents(const TfliteTensor& tensor) {
  const bool is_packed = bit_width(tensor.type) < 8 && tensor.type != DataType::Bool;
  if (tensor.sparsity && is_packed) fail(ErrorCode::Unsupported, "sparse {} is not supported", tensor.type);
  if (tensor.sparsity) return Densifier(tensor).densified();
  const std::int64_t needed = bytes_in_file(tensor.type, element_count(tensor.shape));
  if (std::cmp_greater(needed, tensor.data.size())) {
    fail(ErrorCode::InvalidModel, "{}{} takes {} bytes, but its buffer has {}", tensor.type,
         list_text(tensor.shape), needed, tensor.data.size());
  }
  Tensor contents = Tensor::from_bytes(tensor.data.first(needed), tensor.shape, tensor.type);
  if (!is_packed) return contents;
  return contents.cast(type_class(tensor.type) == TypeClass::Signed ? DataType::Int8 : DataType::UInt8);
}

}  // namespace tercel
