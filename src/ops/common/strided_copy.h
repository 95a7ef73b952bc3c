// The copy behind Transpose, Slice, Expand, Concat, Pad and their like.
#pragma once

#include "ops/operator.h"

namespace tercel {

/// One loop of a copy. Strides are in elements, and may be negative, or 0 in the source.
struct CopyAxis {
  int64_t size = 1;
  int64_t source_stride = 1;
  int64_t target_stride = 1;
};

/// Which elements go where: nested loops, outermost first. Axes of size 1 are dropped as they are added, and
/// neighbours that step evenly are merged.
class CopyLayout {
 public:
  using Axes = SmallVector<CopyAxis>;

  explicit CopyLayout(int64_t source_offset = 0, int64_t target_offset = 0)
      : source_offset_(source_offset), target_offset_(target_offset) {}

  /// Fills a dense target of `shape` from a source with these strides.
  static CopyLayout reading(IntSpan shape, IntSpan source_strides, int64_t source_offset = 0);
  /// Fills a dense target whose axis `i` is axis `permutation[i]` of a dense source of `shape`.
  static CopyLayout permuting(IntSpan shape, IntSpan permutation);

  CopyLayout& add(CopyAxis axis);
  /// Adds an innermost axis to a target that is dense.
  CopyLayout& add_dense(int64_t size, int64_t source_stride);

  /// True if the copy moves one run of elements, in their order.
  bool is_one_run() const {
    return axes_.empty() || (axes_.size() == 1 && axes_[0].source_stride == 1 && axes_[0].target_stride == 1);
  }

  const Axes& axes() const { return axes_; }
  int64_t source_offset() const { return source_offset_; }
  int64_t target_offset() const { return target_offset_; }

 private:
  Axes axes_;
  int64_t source_offset_;
  int64_t target_offset_;
};

/// A layout made ready to run. Neither making nor running it allocates, up to eight merged axes.
class StridedCopy {
 public:
  enum class Loops { Plain, Simd };

  StridedCopy(DataType type, const CopyLayout& layout, Loops loops = Loops::Plain);

  /// `source` may be `target`, if no element is both read and written. One run onto itself costs nothing.
  void operator()(const void* source, void* target, WatchedPool& pool) const;

 private:
  /// How the two innermost axes are copied.
  enum class Plane { Runs, Repeats, Transposition, Elements };

  void choose_plane(Loops loops);
  void choose_pieces();
  void copy_pieces(const std::byte* source, std::byte* target, int64_t begin, int64_t end) const;
  void copy_plane(const std::byte* source, std::byte* target, int64_t rows, int64_t columns) const;

  DataType type_;
  int64_t element_bytes_;
  int64_t source_offset_;
  int64_t target_offset_;
  bool is_one_run_;
  CopyLayout::Axes outer_;
  CopyAxis rows_;
  CopyAxis columns_;
  Plane plane_ = Plane::Elements;
  /// Each plane is cut along its longer side into pieces, which are what threads share.
  bool cuts_rows_ = false;
  int64_t piece_length_ = 0;
  int64_t piece_count_ = 0;
};

/// Copies input 0 to output 0: now, or as a prepared task.
void run_copy(RunContext& context, const CopyLayout& layout);
Task copy_task(DataType type, const CopyLayout& layout);

/// The same copy on the symbolic contents of short tensors.
void copy_followed(const CopyLayout& layout, const Dims& source, Dims& target);
/// Passes the symbolic contents of input 0, if it has any, to an output whose shape is set. `layout` is asked
/// only if both shapes are known and the output is short and not empty.
void follow_copy(InferContext& context, size_t output, FunctionRef<CopyLayout()> layout);

/// An operator whose output is a copy of input 0 that the two shapes determine.
class RearrangingOperator : public Operator {
 public:
  void run(RunContext& context) const override;
  Task prepare(const InferContext& context) const override;

 protected:
  /// Neither shape is empty.
  virtual CopyLayout layout(IntSpan input, IntSpan output) const = 0;
  /// Sets the output's shape, and passes symbolic contents on.
  void set_result(InferContext& context, Dims shape) const;
};

}  // namespace tercel
