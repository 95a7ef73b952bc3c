#include <gmock/gmock.h>

#include <memory>

#include "formats/onnx_text/parser.h"
#include "support/errors.h"

namespace tercel {
namespace {

template <class Part>
void expect_syntax_error(Part (*parse)(std::string_view), std::string_view text, std::string_view message) {
  EXPECT_TRUE(fails_with([&] { parse(text); }, {message})) << text.substr(0, 200);
}

ModelDef parse_net_file(std::string_view text) {
  return parse_model({"net.onnxtxt", std::make_shared<const std::string>(text)});
}

TEST(TextErrors, ShowTheFileTheLineAndACaret) {
  try {
    parse_net_file("# A model\r\ng (flaot[2] x) => (y) {}\r\n");
    FAIL() << "the model parsed";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::InvalidModel);
    EXPECT_STREQ(error.what(),
                 "net.onnxtxt:2:4: unknown type 'flaot'; did you mean 'float'?\n"
                 "  g (flaot[2] x) => (y) {}\n"
                 "     ^");
  }
}

TEST(TextErrors, SuggestWhatWasMisspelt) {
  expect_syntax_error(parse_net_file, "<ir_verison: 9>",
                      "1:2: unknown header key 'ir_verison'; did you mean 'ir_version'?");
  expect_syntax_error(parse_function, "<ir_version: 9>", "expected one of domain, overload, opset_import");
  expect_syntax_error(parse_graph, "g (float64 x) => () {}", "did you mean 'double'?");
  expect_syntax_error(parse_graph, "g (optinal(float) x) => () {}", "did you mean 'optional'?");
  expect_syntax_error(parse_attribute, "a: flaots = []", "did you mean 'floats'?");
  expect_syntax_error(parse_attribute, "a = itn64[1] {1}", "did you mean 'int64'?");
  expect_syntax_error(parse_attribute, "a = flaot w = {1}", "did you mean 'float'?");
}

TEST(TextErrors, PointAtTheStartOfAnUnterminatedString) {
  expect_syntax_error(parse_attribute, R"(a = "abc)", "1:5: unterminated string");
  expect_syntax_error(parse_attribute, R"(a = "abc\)", "1:5: unterminated string");
  expect_syntax_error(parse_net_file, "<domain: \"abc,\n opset_import: [\"\" : 18]>",
                      "1:10: unterminated string");
}

TEST(TextErrors, RefuseMalformedNumbers) {
  for (const std::string value : {"-", "- 1", "-x", "+"}) {
    expect_syntax_error(parse_attribute, "a = " + value, "1:5: expected a number right after");
  }
  for (const std::string value : {"1e", "1e+", "1.2.3", "0x10", "1.0f"}) {
    expect_syntax_error(parse_attribute, "a = " + value, "1:5: '" + value + "' is not a number");
  }
  expect_syntax_error(parse_attribute, "a = nan(0x0)", "a NaN payload from 0x1 to 0x7fffff");
  expect_syntax_error(parse_tensor, "int32 {1.5}", "expected an integer, but found '1.5'");
}

TEST(TextErrors, RefuseNumbersOutOfRange) {
  expect_syntax_error(parse_attribute, "a = 9223372036854775808", "out of range");
  expect_syntax_error(parse_tensor, "int8 {128}",
                      "1:7: the integer '128' is out of range: expected -128 to 127");
  for (const std::string_view text :
       {"uint8 {-1}", "uint32 {4294967296}", "uint64 {-1}", "bool {2}", "int4 {256}", "float16 {65536}",
        "float16 {1e5}", "float8e4m3fn {500.0}", "float4e2m1 {8.0}", "float {1e39}", "double {1e309}"}) {
    expect_syntax_error(parse_tensor, text, "out of range");
  }
}

TEST(TextErrors, RefuseTensorsThatDoNotFitTheirType) {
  expect_syntax_error(parse_tensor, "float[2, 2] {1, 2, 3}", "expected 4 values, but found 3");
  expect_syntax_error(parse_tensor, "float {1, 2}", "expected 1 value, but found 2");
  expect_syntax_error(parse_tensor, "complex64[2] {1, 2}", "expected 4 values (a real and an imaginary part");
  expect_syntax_error(parse_tensor, "int4[4] {1, 2, 3, 4}", "expected 2 values (bytes that pack 2 elements");
  expect_syntax_error(parse_tensor, "float[1000000000000] {1}", "but found 1");
  expect_syntax_error(parse_tensor, "float[4294967296, 4294967296] {}", "1:1: shape");
  expect_syntax_error(parse_tensor, "float[-1] {}", "negative size");
  expect_syntax_error(parse_tensor, "float[N] {1}", "an integer for each size, but found 'N'");
  expect_syntax_error(parse_tensor, "float[] {1}", "needs its sizes");
  expect_syntax_error(parse_tensor, "seq(float) {1}", "expected a tensor type");
  expect_syntax_error(parse_tensor, "float16[2] {0.5, 1}", "an integer is a bit pattern");
  expect_syntax_error(parse_attribute, "a = uint8[2]...", "onnx.printer writes '...'");
  expect_syntax_error(parse_attribute,
                      "a = sparse_tensor(float[2]) {values: int8[0] {}, indices: int64[0] {}}",
                      "expected values of type float, but found int8");
}

TEST(TextErrors, RefuseAttributesThatDoNotFitTheirType) {
  expect_syntax_error(parse_attribute, "a = []", "needs a type, as in 'a: ints = []'");
  expect_syntax_error(parse_attribute, "a: int = 1.5", "expected a value of type int");
  expect_syntax_error(parse_attribute, "a: ints = [1, 2.5]", "1:15: expected a value of type int");
  expect_syntax_error(parse_attribute, "a: int = [1]", "the type of a list is 'ints'");
  expect_syntax_error(parse_attribute, "a: ints = 1", "expected '['");
  expect_syntax_error(parse_attribute, R"(a = [1, "s"])", "found one of type string");
  expect_syntax_error(parse_attribute, "mode = linear", "a string in double quotes");
  expect_syntax_error(parse_node, "y = Op <a = 1, a = 2> (x)", "1:16: attribute 'a' is given twice");
  expect_syntax_error(parse_node, "y = Op <a = 1> (x) <b = 2>", "not in both places");
}

TEST(TextErrors, ExplainForeignHabitsAndCharacters) {
  expect_syntax_error(parse_node, "y = Mul(x, 2)", "a number needs an initializer or a Constant node");
  expect_syntax_error(parse_node, "y = Softmax(x, axis = 1)", "attributes go in '<...>'");
  expect_syntax_error(parse_node, "y = Relu(x);", "nodes need no separator");
  expect_syntax_error(parse_node, "y\xC2\xA0= Relu(x)", "1:2: unexpected no-break space");
  expect_syntax_error(parse_node, "\x1B[32my = Relu(x)", "terminal colour code");
  expect_syntax_error(parse_node, "// comment", "a comment starts with '#'");
  expect_syntax_error(parse_attribute, "a = “s”", "character '“'; strings");
  expect_syntax_error(parse_net_file, std::string_view("\xFF\xFE<\0", 4), "UTF-16; save it as UTF-8");
}

TEST(TextErrors, RefuseTextThatIsLeftOver) {
  expect_syntax_error(parse_type, "float x", "1:7: expected the end of the text, but found 'x'");
  expect_syntax_error(parse_node, "y = Neg(x) z = Neg(y)", "1:12: expected the end of the text");
  expect_syntax_error(parse_net_file, "g () => () {} }", "1:15: expected the end of the text");
}

TEST(TextErrors, RefuseEveryTruncationOfAModel) {
  const std::string_view text = R"(<ir_version: 9, opset_import: ["" : 18]> g (seq(float[N, ?]) "x\"") => (y)
      <float[2] w = {-1e-3, nan(0x1)}> { [n] y = a.If:b <g = t () => (w) {}, s: ints = [1], r = @r> (x) })";
  EXPECT_EQ(parse_net_file(text).graph.nodes.size(), 1);
  for (size_t length = 0; length < text.size(); ++length) {
    expect_syntax_error(parse_net_file, text.substr(0, length), "net.onnxtxt:");
  }
}

TEST(TextErrors, BoundNesting) {
  std::string types;
  std::string graphs;
  for (int level = 0; level < 10'000; ++level) {
    types += "seq(";
    graphs += "g () => () { y = If <a = ";
  }
  expect_syntax_error(parse_type, types, "nested more than 64 deep");
  expect_syntax_error(parse_graph, graphs, "nested more than 64 deep");
}

}  // namespace
}  // namespace tercel
