#include <sys/stat.h>

#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "formats/proto_bytes.h"
#include "graph/model_access.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "tercel/session.h"

namespace tercel {
namespace {

Proto external_pair(const std::string& location) {
  return tensor_head(1, {2}).entry(13, "location", location).number(14, 1);
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() { folder_.write("model/w.bin", raw_bytes({1.0F, 2.0F, 3.0F})); }

  Graph load_graph(const Proto& graph) const {
    return ModelAccess::definition(Model::load(folder_.write("model/m.onnx", model_around(graph).bytes)))
        .graph;
  }
  std::string load_weight(const Proto& tensor) const {
    return load_graph(Proto().nest(5, tensor)).initializers.at(0).tensor.to_string();
  }

  TemporaryFolder folder_;
};

TEST_F(ExternalData, TensorsAnywhereShareOneMapping) {
  const Proto body =
      Proto().nest(5, external_pair("./w.bin").entry(13, "offset", "4").entry(13, "length", "8"));
  const Graph graph =
      load_graph(Proto().nest(5, external_pair("w.bin")).nest(1, Proto().nest(5, Proto().nest(6, body))));
  const Tensor& outer = graph.initializers.at(0).tensor;
  const Tensor& inner = graph.nodes.at(0).attributes.at(0).graphs.at(0).initializers.at(0).tensor;
  EXPECT_EQ(outer.to_string(), "float[2] {1, 2}");
  EXPECT_EQ(inner.to_string(), "float[2] {2, 3}");
  EXPECT_EQ(inner.data(), outer.values<float>().data() + 1);
}

TEST_F(ExternalData, LinksAreFollowedAsInAHuggingFaceCache) {
  folder_.write("blobs/1", model_around(Proto().nest(5, external_pair("linked.bin"))).bytes);
  folder_.write("blobs/2", raw_bytes({5.0F, 6.0F}));
  std::filesystem::create_symlink("../blobs/1", folder_ / "model/linked.onnx");
  std::filesystem::create_symlink("../blobs/2", folder_ / "model/linked.bin");
  const Model model = Model::load(folder_ / "model/linked.onnx");
  EXPECT_EQ(ModelAccess::definition(model).graph.initializers.at(0).tensor.to_string(), "float[2] {5, 6}");
}

TEST_F(ExternalData, ALocationCannotLeaveTheFolder) {
  const std::string outside = folder_.write("outside.bin", "12345678");
  for (const std::string& location :
       {outside, std::string("../outside.bin"), std::string("a/../../outside.bin")}) {
    EXPECT_TRUE(
        fails_with([&] { load_weight(external_pair(location)); }, {"m.onnx", "tensor 'w'", "refused"}));
  }
}

TEST_F(ExternalData, EachFaultIsNamed) {
  folder_.write("model/lfs.bin", "version https://git-lfs.github.com/spec/v1\n");
  ASSERT_EQ(mkfifo((folder_ / "model/pipe").c_str(), 0600), 0);
  const std::vector<std::pair<Proto, std::string_view>> cases{
      {external_pair("gone.bin"), "gone.bin is missing"},
      {external_pair("lfs.bin"), "git lfs pull"},
      {external_pair("pipe"), "not a regular file"},
      {external_pair(""), "no file name"},
      {external_pair("w.bin").entry(13, "offset", "8"), "has only 12"},
      {external_pair("w.bin").entry(13, "offset", "9223372036854775807"), "has only 12"},
      {external_pair("w.bin").entry(13, "offset", "-4"), "count of bytes"},
      {external_pair("w.bin").entry(13, "length", "12"), "take 8 bytes, but its length is 12"},
  };
  for (const auto& bad : cases) EXPECT_TRUE(fails_with([&] { load_weight(bad.first); }, {bad.second}));
}

TEST_F(ExternalData, AModelFromBytesHasNone) {
  const Proto model = model_around(Proto().nest(5, external_pair("w.bin")));
  EXPECT_TRUE(fails_with([&] { Model::from_bytes(model.file().bytes); }, {"w.bin", "by its path"}));
}

TEST_F(ExternalData, SavingPutsWeightsInside) {
  load_weight(external_pair("w.bin"));
  Model::load(folder_ / "model/m.onnx").save(folder_ / "whole.onnx");
  EXPECT_EQ(folder_.read("whole.onnx"),
            model_around(Proto().nest(5, tensor_head(1, {2}).text(9, raw_bytes({1.0F, 2.0F})))).bytes);
}

TEST_F(ExternalData, AModelTooLongForOneFileGetsADataFile) {
  const std::string first(2001, 'a');
  const std::string second(1500, 'b');
  const Proto whole = model_around(Proto()
                                       .nest(5, tensor_head(2, {2001}).text(9, first))
                                       .nest(5, tensor_head(2, {1}).text(9, "s"))
                                       .nest(5, tensor_head(22, {3000}).text(9, second)));
  const auto path = folder_ / "big.onnx";
  save_binary_model(decode_model(whole.file()), path, 1000);
  EXPECT_EQ(folder_.read("big.onnx.data"), first + std::string(4096 - 2001, '\0') + second);
  EXPECT_EQ(as_text(Model::load(path).to_bytes()), whole.bytes);

  EXPECT_TRUE(fails_with([&] { save_binary_model(decode_model(whole.file()), path, 10); }, {"even without"}));
  EXPECT_EQ(folder_.names(), (std::vector<std::string>{"big.onnx", "big.onnx.data", "model"}));
}

TEST_F(ExternalData, ANewDataFileReplacesOnlyThatOfTheModelWhichIsReplaced) {
  const Proto whole = model_around(Proto().nest(5, tensor_head(2, {2000}).text(9, std::string(2000, 'a'))));
  const auto convert = [&](const std::string& from, const std::string& to) {
    save_binary_model(ModelAccess::definition(Model::load(folder_ / from)), folder_ / to, 1000);
    EXPECT_EQ(as_text(Model::load(folder_ / to).to_bytes()), whole.bytes);
    return Model::load(folder_ / to).files().back().filename();
  };
  folder_.write("whole.onnx", whole.bytes);
  EXPECT_EQ(convert("whole.onnx", "m.onnx"), "m.onnx.data");
  EXPECT_EQ(convert("whole.onnx", "m.onnx"), "m.onnx.data");
  copy_file(folder_ / "m.onnx", folder_ / "original.onnx");
  EXPECT_EQ(convert("original.onnx", "m.onnx"), "m.onnx.1.data");
  EXPECT_EQ(convert("whole.onnx", "m.onnx"), "m.onnx.1.data");
  EXPECT_EQ(convert("m.onnx", "m.onnx"), "m.onnx.2.data");
  std::filesystem::create_symlink("../m.onnx", folder_ / "model/link.onnx");
  EXPECT_TRUE(fails_with([&] { convert("whole.onnx", "model/link.onnx"); }, {"link.onnx", "is a link to"}));
}

TEST_F(ExternalData, NothingIsMadeFromAFileThatHasChanged) {
  const std::string weights(1 << 20, '\0');
  folder_.write("model/w.bin", weights);
  const Proto tensor = tensor_head(1, {1 << 18}).entry(13, "location", "w.bin").number(14, 1);
  const Model model = Model::load(folder_.write("model/m.onnx", model_around(Proto().nest(5, tensor)).bytes));
  EXPECT_EQ(model.files(), (std::vector{folder_ / "model/m.onnx", folder_ / "model/w.bin"}));
  folder_.write("model/w.bin", weights);
  EXPECT_TRUE(fails_with([&] { const Session session(model); }, {"w.bin", "changed while in use"}));
  EXPECT_TRUE(fails_with([&] { model.to_bytes(); }, {"w.bin", "changed while in use"}));
  for (const char* name : {"out.onnx", "out.onnxtxt"})
    EXPECT_TRUE(fails_with([&] { model.save(folder_ / name); }, {"w.bin", "changed while in use"}));
  EXPECT_EQ(folder_.names(), std::vector<std::string>{"model"});
}

}  // namespace
}  // namespace tercel
