#include "import/builder/graph_builder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/model_access.h"
#include "tensor/access.h"
#include "tercel/session.h"

namespace tercel {
namespace {

using testing::ElementsAre;

std::vector<std::string> operators_built(const ModelDef& model) {
  std::vector<std::string> names;
  for (const Node& node : model.graph.nodes) names.push_back(node.op_type);
  return names;
}

TEST(GraphBuilder, AnInputNeedsNoBatchAxis) {
  GraphBuilder graph(0, "");
  EXPECT_EQ(graph.add_input("rate", DataType::Int32, {}).rank(), 0);
  EXPECT_EQ(graph.add_input("frame", DataType::Int8, {{.size = 1}, {.size = 40}}).shape, (Dims{1, 40}));
}

TEST(GraphBuilder, OpenSizesAreEqualOnlyIfTheyShareAName) {
  GraphBuilder graph(0, "");
  const std::vector<DeclaredDim> shape{{.name = "n"}, {.size = -1}};
  const GraphValue a = graph.add_input("a", DataType::Float32, shape);
  const GraphValue b = graph.add_input("b", DataType::Float32, shape);
  EXPECT_EQ(a.dim(0), b.dim(0));
  EXPECT_NE(a.dim(1), b.dim(1));
}

TEST(GraphBuilder, ChannelsStayFirstFromOnePoolToTheNext) {
  GraphBuilder graph(0, "");
  const auto pool = [&](const GraphValue& image) {
    const GraphValue channels_first = graph.plain(permuted(image, {0, 2, 1}));
    return permuted(graph.node("MaxPool", {channels_first}, {ints_attribute("kernel_shape", {2})}),
                    {0, 2, 1});
  };
  const GraphValue x = graph.add_input("x", DataType::Float32, {{.size = 1}, {.size = 4}, {.size = 2}});
  const GraphValue pooled = pool(x);
  const GraphValue bias = graph.constant_for(pooled, "bias", vector_tensor(std::vector<float>{10, 20}));
  graph.add_output("y", pool(graph.node("Add", {pooled, bias})));
  ModelDef model = std::move(graph).finish("pools");
  EXPECT_THAT(operators_built(model), ElementsAre("Transpose", "MaxPool", "Add", "MaxPool", "Transpose"));

  const Tensor steps(std::vector<float>{1, 8, 2, 7, 3, 6, 4, 5}, {1, 4, 2});
  const Session session(ModelAccess::wrap(std::move(model)));
  const Tensor y = session.run_named({{"x", steps}}, {"y"}).front().tensor();
  EXPECT_THAT(y.shape(), ElementsAre(1, 2, 2));
  EXPECT_THAT(to_vector<float>(y), ElementsAre(13, 28, 14, 27));
}

TEST(GraphBuilder, AnAttachmentOutlivesOnlyChangesOfLayoutAndType) {
  GraphBuilder graph(0, "");
  GraphValue x = graph.add_input("x", DataType::Float32, {{.size = 2}, {.size = 3}});
  x.attachment = 7;
  EXPECT_EQ(std::any_cast<int>(graph.cast(graph.arranged(x, {1, 0}), DataType::Float64).attachment), 7);
  EXPECT_FALSE(graph.node("Relu", {x}).attachment.has_value());
}

}  // namespace
}  // namespace tercel
