#include <algorithm>

#include "base/excerpt.h"
#include "base/text.h"
#include "ops/quantize/gguf_formats.h"
#include "ops/registry.h"

namespace tercel {
namespace {

const GgufFormat& packed_format_named(std::string_view name) {
  std::vector<std::string> known;
  for (const GgufFormat& format : gguf_formats()) {
    if (format.name == name) return format;
    known.emplace_back(format.name);
  }
  unsupported("the format {} is not supported; quantise to one of {}", quoted_excerpt(name), join(known));
}

class DequantizePacked final : public Operator {
 public:
  explicit DequantizePacked(const NodeContext& node)
      : format_(packed_format_named(node.get_string("format"))),
        shape_(node.get_ints("shape")),
        type_(node.get_data_type("output_dtype", DataType::Float32)) {
    require(!shape_.empty() && shape_.back() % format_.block_elements == 0,
            "'shape' is {}, but must end in a multiple of the {} elements of a block", list_text(shape_),
            format_.block_elements);
    require(is_float(type_) && bit_width(type_) >= 16,
            "'output_dtype' is {}, but must be float, float16, bfloat16 or double", type_);
  }

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::UInt8});
    context.set_type(0, type_);
  }

  void infer_shapes(InferContext& context) const override {
    const int64_t blocks = element_count(shape_) / format_.block_elements;
    context.require_shape(0, {checked_mul(blocks, format_.block_bytes)}, "the packed bytes");
    context.set_shape(0, to_dims(shape_));
  }

  void run(RunContext& context) const override {
    const uint8_t* block = context.read<uint8_t>(0).data();
    const std::span<float> y = context.write<float>(0);
    for (int64_t first = 0; first < std::ssize(y);
         first += format_.block_elements, block += format_.block_bytes)
      format_.decode(block, y.subspan(first, format_.block_elements));
  }

 private:
  const GgufFormat& format_;
  std::vector<int64_t> shape_;
  DataType type_;
};

}  // namespace

void register_dequantize_packed(OpRegistry& registry) {
  registry.add<DequantizePacked>("DequantizePacked", {.since = 29});
}

}  // namespace tercel
