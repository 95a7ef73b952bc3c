#include "tercel/model.h"

#include "base/text.h"
#include "formats/proto_bytes.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tercel {
namespace {

using namespace std::string_literals;

constexpr std::string_view kSignatureModel = R"(<ir_version: 10, opset_import: ["" : 18]>
  main (float[batch, 3, side, side] image, int64[batch] ids, float[] any, seq(float[batch]) list, float[1] bias)
       => (float[batch, ?] y) <float[1] bias = {2}> { y = Add(image, bias) })";

Model signature_model() { return Model::from_bytes(bytes_of(kSignatureModel)); }

std::string spec_shape_text(const ValueSpec& spec) {
  std::vector<std::string> dims;
  for (const Dimension& dim : spec.shape.value())
    dims.push_back(dim.size ? std::to_string(*dim.size) : dim.name);
  return join(dims, ",");
}

TEST(Model, ListsTheInputsThatHaveNoDefault) {
  const std::vector<ValueSpec> inputs = signature_model().inputs();
  ASSERT_EQ(inputs.size(), 4);
  EXPECT_EQ(spec_shape_text(inputs[0]), "batch,3,side,side");
  EXPECT_EQ(inputs[1].element_type, DataType::Int64);
  EXPECT_FALSE(inputs[2].shape);
  EXPECT_EQ(inputs[3].type, "seq(tensor(float))");
  EXPECT_EQ(inputs[3].element_type, DataType::Undefined);
}

TEST(Model, ANegativeSizeIsUnknown) {
  const Proto type = Proto().nest(1, Proto().number(1, 1).nest(2, Proto().nest(1, Proto().number(1, -1))));
  const Proto proto = model_around(Proto().nest(11, Proto().text(1, "x").nest(2, type)));
  EXPECT_FALSE(Model::from_bytes(proto.file().bytes).inputs().at(0).shape->at(0).size);
}

TEST(Model, PinningAShapePinsItsNamesEverywhere) {
  const Model original = signature_model();
  Model model = original;
  model.pin_shape("image", {2, 3, 8, 8});
  model.pin_shape("any", {5, 0});
  EXPECT_EQ(spec_shape_text(model.inputs()[0]), "2,3,8,8");
  EXPECT_EQ(spec_shape_text(model.inputs()[1]), "2");
  EXPECT_EQ(spec_shape_text(model.inputs()[2]), "5,0");
  EXPECT_EQ(spec_shape_text(model.outputs()[0]), "2,");
  EXPECT_EQ(spec_shape_text(original.inputs()[1]), "batch");
}

TEST(Model, PinsADimension) {
  Model model = signature_model();
  model.pin_dimension("side", 7);
  EXPECT_EQ(spec_shape_text(model.inputs()[0]), "batch,3,7,7");
}

TEST(Model, ARefusedPinSaysWhyAndChangesNothing) {
  Model model = signature_model();
  EXPECT_TRUE(fails_with([&] { model.pin_shape("imgae", {1}); },
                         {"'image', 'ids', 'any', 'list'", "did you mean 'image'"}));
  EXPECT_TRUE(fails_with([&] { model.pin_shape("image", {1}); }, {"rank 4, not 1"}));
  EXPECT_TRUE(fails_with([&] { model.pin_shape("image", {1, 4, 8, 8}); }, {"size 3 for axis 1, not 4"}));
  EXPECT_TRUE(fails_with([&] { model.pin_shape("image", {1, 3, 8, 9}); }, {"'side' cannot be both 8 and 9"}));
  EXPECT_TRUE(fails_with([&] { model.pin_shape("ids", {-1}); }, {"negative"}));
  EXPECT_TRUE(fails_with([&] { model.pin_shape("list", {1}); }, {"not a tensor"}));
  EXPECT_TRUE(fails_with([&] { model.pin_dimension("N", 1); }, {"'batch', 'side'"}));
  EXPECT_TRUE(fails_with([&] { model.pin_dimension("side", -1); }, {"negative"}));
  EXPECT_EQ(model.to_bytes(), signature_model().to_bytes());
}

TEST(Model, LabelsTravelInTheMetadata) {
  Model model = signature_model();
  EXPECT_TRUE(model.labels().empty());
  model.set_labels({"cat, tabby", "dog"});
  EXPECT_EQ(model.metadata().at("labels"), "cat, tabby\ndog");
  for (const std::vector<std::string>& labels : {std::vector<std::string>{"", "é", ""}, {"one"}, {}}) {
    model.set_labels(labels);
    EXPECT_EQ(Model::from_bytes(model.to_bytes()).labels(), labels);
  }
  EXPECT_TRUE(model.metadata().empty());
  EXPECT_TRUE(fails_with([&] { model.set_labels({"a", "b\nc"}); }, {"label 1", "line break"}));
}

TEST(Model, TheContentTellsTheFormat) {
  const TemporaryFolder folder;
  for (const char* start : {"", "\xef\xbb\xbf", "\n# a comment\n"}) {
    EXPECT_EQ(Model::load(folder.write("text.onnx", start + std::string(kSignatureModel))).inputs().size(),
              4);
  }
  // A binary model may start with any field, and so with what looks like text.
  const Proto late_version{Proto().text(6, std::string(100, 'a')).bytes + model_around({}).bytes};
  EXPECT_TRUE(Model::load(folder.write("binary.onnxtxt", late_version.bytes)).inputs().empty());
}

TEST(Model, TheExtensionChoosesTheFormat) {
  const TemporaryFolder folder;
  const Model model = signature_model();
  model.save(folder / "m.ONNX");
  model.save(folder / "m.onnxtxt");
  EXPECT_EQ(folder.read("m.ONNX"), as_text(model.to_bytes()));
  EXPECT_TRUE(folder.read("m.onnxtxt").starts_with("<"));
  EXPECT_EQ(Model::load(folder / "m.onnxtxt").to_bytes(), model.to_bytes());
  EXPECT_TRUE(fails_with([&] { model.save(folder / "m.bin"); }, {"m.bin", ".onnx", ".onnxtxt"}));
}

TEST(Model, SavingOntoTheMappedFileIsSafe) {
  const TemporaryFolder folder;
  const Proto proto =
      model_around(Proto().nest(5, tensor_head(2, {100'000}).text(9, std::string(100'000, 'w'))));
  const Model model = Model::load(folder.write("m.onnx", proto.bytes));
  model.save(folder / "m.onnx");
  EXPECT_EQ(folder.read("m.onnx"), proto.bytes);
  signature_model().save(folder / "m.onnx");
  EXPECT_EQ(as_text(model.to_bytes()), proto.bytes);
}

TEST(Model, NamesWhatAWrongFileIs) {
  const TemporaryFolder folder;
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"", "is empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"},
      {"\n\n<!DOCTYPE html>", "HTML"},
      {"PK\3\4....", "PyTorch"},
      {"PK\3\4" + std::string(22, '\0') + "\5\0\0\0x.npy"s, "NumPy"},
      {"\x89PNG\r\n\x1a\n", "a picture"},
      {"SQLite format 3\0"s, "tercel report"},
      {"Step Id,Name,Duration(us)\n", "a table"},
      {"\x80\2}q", "pickle"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\x1f\x8b\x08", "unpack"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"\x40\0\0\0\0\0\0\0{\"w\""s, "safetensors"},
      {"\xff\xfe<\0"s, "UTF-16"},
      {"{\"layers\": []}", "JSON"},
      {"ir_version: 8\ngraph {}", "protobuf's text format"},
      {std::string(100, '\0'), "not ONNX"},
      {"<ir_version: 10>\nmain (", "wrong.onnx:2:7"},
  };
  for (const auto& wrong : cases) {
    EXPECT_TRUE(fails_with([&] { Model::load(folder.write("wrong.onnx", wrong.first)); },
                           {"wrong.onnx:", wrong.second}));
  }
}

}  // namespace
}  // namespace tercel
