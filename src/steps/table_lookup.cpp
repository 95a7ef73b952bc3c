#include "steps/table_lookup.h"

#include <algorithm>

#include "ops/move/indexing.h"

namespace tercel {
namespace {

class TableLookup : public StepOperator {
 public:
  TableLookup(DataType type, int64_t width) : type_(type), width_(width) {}

  void infer_types(InferContext& context) const override { context.set_type(0, type_); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    shape.emplace_back(width_);
    context.set_shape(0, std::move(shape));
  }

  Task prepare(const InferContext& /*context*/) const override {
    return Task("lookup", [this](RunContext& run) {
      const IntSpan indices = run.read<int64_t>(0);
      for (int64_t i = 0; i < std::ssize(indices); ++i)
        look_up(indices[i], skip_elements(type_, run.output(0).mutable_data(), i * width_));
    });
  }

 private:
  virtual void look_up(int64_t index, void* row) const = 0;

  DataType type_;
  int64_t width_;
};

class BlockLookup final : public TableLookup {
 public:
  explicit BlockLookup(BlockLookupSpec spec)
      : TableLookup(DataType::Float32, spec.layout.depth), spec_(std::move(spec)) {}

  SmallInts pack(const InputInfos& inputs) override {
    if (!*spec_.shared)
      spec_.shared->emplace(spec_.layout, *inputs.constant(1), *inputs.constant(2), inputs.constant(3));
    return {1, 2, 3};
  }

 private:
  void look_up(int64_t index, void* row) const override {
    const int64_t rows = spec_.layout.columns;
    if (index < -rows || index >= rows) {
      std::fill_n(static_cast<float*>(row), spec_.layout.depth, 0.0F);
    } else {
      spec_.shared->value().copy_column(index < 0 ? index + rows : index, static_cast<float*>(row));
    }
  }

  BlockLookupSpec spec_;
};

class PackedLookup final : public TableLookup {
 public:
  explicit PackedLookup(PackedLookupSpec spec) : TableLookup(spec.type, spec.width), spec_(std::move(spec)) {}

 private:
  void look_up(int64_t index, void* row) const override {
    spec_.shared->copy_column(resolve_index(index, spec_.rows), row);
  }

  PackedLookupSpec spec_;
};

}  // namespace

std::unique_ptr<Operator> BlockLookupSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<BlockLookup>(*this);
}

std::unique_ptr<Operator> PackedLookupSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<PackedLookup>(*this);
}

}  // namespace tercel
