// Pack and Unpack: small codes as a stream of bits along one axis, the lowest bit first.

#include <algorithm>
#include <bit>
#include <limits>

#include "ops/common/int_list.h"
#include "ops/math/lines.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// `size` codes are the digits of one number in base `radix`, which takes `bits` bits of the stream.
struct CodeGroup {
  explicit CodeGroup(const NodeContext& node) {
    require(node.has("bits") ? !node.has("radix") && !node.has("group_size") : node.has("radix"),
            "give either 'bits', or 'radix' and 'group_size'");
    if (node.has("bits")) {
      bits = node.get_int("bits");
      require(bits >= 1 && bits <= 8, "'bits' is {}, but must be from 1 to 8", bits);
      radix = int64_t{1} << bits;
      return;
    }
    radix = node.get_int("radix");
    size = node.get_int("group_size");
    require(radix >= 2 && radix <= 256, "'radix' is {}, but must be from 2 to 256", radix);
    require(size >= 1, "'group_size' is {}, but must be at least 1", size);
    int64_t numbers = 1;
    for (int64_t i = 0; i < size; ++i, numbers *= radix) {
      require(numbers <= std::numeric_limits<int64_t>::max() / radix,
              "a group of {} codes in base {} does not fit in 63 bits", size, radix);
    }
    bits = std::bit_width(static_cast<uint64_t>(numbers - 1));
  }

  Dim words_for(const Dim& codes, DataType word) const {
    return ceil_div(ceil_div(codes, Dim(size)) * bits, Dim(bit_width(word)));
  }

  int64_t radix = 0;
  int64_t size = 1;
  int64_t bits = 0;
};

/// One line of a packed tensor. `Word` is const for reading.
template <class Word>
struct PackedLine {
  static constexpr int64_t kWordBits = 8 * sizeof(Word);

  /// The words must start as zeros.
  void write(int64_t position, int64_t bits, uint64_t number) const {
    for (int64_t done = 0; done < bits; done += kWordBits - (position + done) % kWordBits)
      word_at(position + done) |= static_cast<Word>(number >> done << (position + done) % kWordBits);
  }

  uint64_t read(int64_t position, int64_t bits) const {
    uint64_t number = 0;
    for (int64_t done = 0; done < bits; done += kWordBits - (position + done) % kWordBits)
      number |= uint64_t{word_at(position + done)} >> (position + done) % kWordBits << done;
    return number & ((uint64_t{1} << bits) - 1);
  }

  Word& word_at(int64_t position) const { return words[position / kWordBits * stride]; }

  Word* words;
  int64_t stride;
};

/// Calls `body(start, packed)` for each line of codes, whose elements are `codes.inner` apart.
template <class Word, class Body>
void for_each_packed_line(const AxisSplit& codes, std::span<Word> words, const Body& body) {
  const int64_t outer_words = std::ssize(words) / codes.outer;
  for_each_line(codes, [&](int64_t line, int64_t start) {
    body(start, PackedLine<Word>{&words[line / codes.inner * outer_words + line % codes.inner], codes.inner});
  });
}

class Pack final : public Operator {
 public:
  explicit Pack(const NodeContext& node)
      : group_(node),
        axis_(node.get_int("axis", -1)),
        word_(node.get_data_type("output_type", DataType::UInt8)) {
    require(word_ == DataType::UInt8 || word_ == DataType::UInt32,
            "'output_type' is {}, but must be uint8 or uint32", word_);
  }

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::UInt8});
    context.set_type(0, word_);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    Dim& length = shape[resolve_axis(axis_, context.rank(0))];
    length = group_.words_for(length, word_);
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    word_ == DataType::UInt8 ? pack_into<uint8_t>(context) : pack_into<uint32_t>(context);
  }

 private:
  template <class Word>
  void pack_into(RunContext& context) const {
    const Tensor& input = context.input(0);
    const AxisSplit split = split_at_axis(input.shape(), resolve_axis(axis_, input.rank()));
    const std::span<const uint8_t> codes = context.read<uint8_t>(0);
    const std::span<Word> words = context.write<Word>(0);
    std::ranges::fill(words, 0);
    for_each_packed_line(split, words, [&](int64_t start, PackedLine<Word> packed) {
      for (int64_t first = 0; first < split.length; first += group_.size) {
        uint64_t number = 0;
        for (int64_t i = std::min(first + group_.size, split.length); i-- > first;) {
          const int code = codes[start + i * split.inner];
          require(code < group_.radix, "a code is {}, but must be below {}", code, group_.radix);
          number = number * group_.radix + code;
        }
        packed.write(first / group_.size * group_.bits, group_.bits, number);
      }
    });
  }

  CodeGroup group_;
  int64_t axis_;
  DataType word_;
};

class Unpack final : public Operator {
 public:
  explicit Unpack(const NodeContext& node) : group_(node), axis_(node.get_int("axis", -1)) {}

  void infer_types(InferContext& context) const override {
    context.require_type(0, {DataType::UInt8, DataType::UInt32});
    context.require_type(1, {DataType::Int64});
    context.set_type(0, DataType::UInt8);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(1, "'count'");
    const Dim count = scalar_element(context, 1);
    Dims shape = context.shape(0);
    Dim& length = shape[resolve_axis(axis_, context.rank(0))];
    const Dim needed = group_.words_for(count, context.type(0));
    require(!conflict(length, needed), "{} codes take {} words, but the input has {}", count, needed, length);
    length = count;
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    context.input(0).type() == DataType::UInt8 ? unpack_from<uint8_t>(context)
                                               : unpack_from<uint32_t>(context);
  }

 private:
  template <class Word>
  void unpack_from(RunContext& context) const {
    const Tensor& output = context.output(0);
    const AxisSplit split = split_at_axis(output.shape(), resolve_axis(axis_, output.rank()));
    const std::span<uint8_t> codes = context.write<uint8_t>(0);
    for_each_packed_line(split, context.read<Word>(0), [&](int64_t start, PackedLine<const Word> packed) {
      for (int64_t first = 0; first < split.length; first += group_.size) {
        uint64_t number = packed.read(first / group_.size * group_.bits, group_.bits);
        for (int64_t i = first; i < std::min(first + group_.size, split.length); ++i, number /= group_.radix)
          codes[start + i * split.inner] = static_cast<uint8_t>(number % group_.radix);
      }
    });
  }

  CodeGroup group_;
  int64_t axis_;
};

}  // namespace

void register_bit_packing(OpRegistry& registry) {
  registry.add<Pack>("Pack", {.since = 29});
  registry.add<Unpack>("Unpack", {.since = 29, .inputs = {2}});
}

}  // namespace tercel
