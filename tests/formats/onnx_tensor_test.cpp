#include "formats/onnx/tensor_proto.h"
#include "formats/proto_bytes.h"
#include "support/errors.h"

namespace tercel {
namespace {

std::string decoded_tensor_text(const Proto& tensor) {
  return decode_tensor(tensor.file()).tensor.to_string();
}

TEST(TensorProto, RawDataStaysInPlaceAtAnyAlignment) {
  for (const char* name : {"a", "ab", "abc", "abcd"}) {
    const Proto proto = tensor_head(1, {2}, name).text(9, raw_bytes({1.5F, -2.0F}));
    const NamedTensor read = decode_tensor(proto.file());
    EXPECT_EQ(read.name, name);
    EXPECT_EQ(read.tensor.data(), proto.bytes.data() + proto.bytes.size() - 8);
    EXPECT_EQ(read.tensor.to_string(), "float[2] {1.5, -2}");
  }
}

TEST(TensorProto, ReadsFloatFieldsPackedOrNot) {
  EXPECT_EQ(decoded_tensor_text(tensor_head(1, {3}).text(4, raw_bytes({1.0F, 2.0F})).real(4, 3.0F)),
            "float[3] {1, 2, 3}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(11, {2}).real(10, 0.1).text(10, raw_bytes({0.2}))),
            "double[2] {0.1, 0.2}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(14, {}).real(4, 1.0F).real(4, -2.0F)), "complex64[] {1-2j}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(15, {}).real(10, 3.0).real(10, 4.0)), "complex128[] {3+4j}");
}

TEST(TensorProto, ReadsIntegerFieldsPackedOrNot) {
  EXPECT_EQ(decoded_tensor_text(tensor_head(7, {3}).packed(7, {-1, 1LL << 40}).number(7, 5)),
            "int64[3] {-1, 1099511627776, 5}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(3, {2}).packed(5, {-128, 127})), "int8[2] {-128, 127}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(4, {1}).number(5, 65535)), "uint16[1] {65535}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(6, {1}).number(5, -70000)), "int32[1] {-70000}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(12, {1}).number(11, 4294967295)), "uint32[1] {4294967295}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(13, {1}).number(11, -1)), "uint64[1] {18446744073709551615}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(9, {3}).packed(5, {0, 1, 256})), "bool[3] {false, true, true}");
}

TEST(TensorProto, IntegersHoldTheBitsOfNarrowTypes) {
  EXPECT_EQ(decoded_tensor_text(tensor_head(10, {2}).packed(5, {0x3C00, 0xC000})), "float16[2] {1, -2}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(16, {1}).number(5, 0x3FC0)), "bfloat16[1] {1.5}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(17, {1}).number(5, 0x7E)), "float8e4m3fn[1] {448}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(22, {3}).packed(5, {0xF1, 0x08})), "int4[3] {1, -1, -8}");
  EXPECT_EQ(decoded_tensor_text(tensor_head(25, {5}).packed(5, {0xE4, 0x02})), "uint2[5] {0, 1, 2, 3, 2}");
}

TEST(TensorProto, FieldsComeInAnyOrder) {
  EXPECT_EQ(decoded_tensor_text(Proto().text(6, "a").text(6, "").number(2, 8).packed(1, {1, 2})),
            "string[1, 2] {\"a\", \"\"}");
}

TEST(TensorProto, AnEmptyTensorNeedsNoData) {
  EXPECT_EQ(decoded_tensor_text(tensor_head(1, {0, 3})), "float[0, 3] {}");
}

TEST(TensorProto, EveryTypeIsWrittenAsItWasRead) {
  // Bytes for 4 elements, by type number. Strings have no raw form.
  const std::vector<std::size_t> sizes{0,  16, 4, 4, 8, 8, 16, 32, 0, 4, 8, 32, 16, 32,
                                       32, 64, 8, 4, 4, 4, 4,  2,  2, 2, 4, 1,  1};
  for (std::int64_t type = 1; type < std::ssize(sizes); ++type) {
    Proto proto = tensor_head(type, {2, 2});
    if (type == 8) {
      proto.text(6, "a").text(6, "").text(6, "\xff").text(6, "d");
    } else {
      proto.text(9, std::string(sizes[type], type == 9 ? '\1' : '\x9c'));
    }
    const auto write = [&](WireWriter& writer) { write_tensor_proto(writer, decode_tensor(proto.file())); };
    EXPECT_EQ(as_text(WireWriter::to_bytes(write)), proto.bytes) << type;
  }
}

TEST(TensorProto, AHugeShapeWithoutItsDataFailsAtOnce) {
  for (const std::int64_t type : {1, 7, 8, 9, 22}) {
    EXPECT_TRUE(fails_with([&] { decoded_tensor_text(tensor_head(type, {1LL << 50})); },
                           {"tensor 'w'", "1125899906842624", "0 were given"}));
  }
  EXPECT_TRUE(fails_with([] { decoded_tensor_text(tensor_head(1, {1LL << 40, 1LL << 40})); }, {"too many"}));
}

TEST(TensorProto, RefusesWhatIsMalformed) {
  const std::vector<std::pair<Proto, std::string_view>> cases{
      {tensor_head(1, {2}).text(9, "1234"), "takes 8 bytes, but 4"},
      {tensor_head(1, {-1}), "negative"},
      {tensor_head(99, {}), "element type 99"},
      {tensor_head(0, {}), "no element type"},
      {tensor_head(8, {1}).text(9, "x"), "string"},
      {tensor_head(1, {1}).text(4, "123"), "floats of 4 bytes"},
      {tensor_head(7, {1}).text(7, "\x80"), "list of integers"},
      {tensor_head(1, {}).nest(3, {}), "segments"},
      {Proto().number(2, 1).number(8, 1), "at byte 2: field 8 should be a string"},
  };
  for (const auto& bad : cases)
    EXPECT_TRUE(fails_with([&] { decoded_tensor_text(bad.first); }, {"at byte", bad.second}));
}

}  // namespace
}  // namespace tercel
