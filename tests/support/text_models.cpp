#include "support/text_models.h"

#include <fmt/format.h>

#include "formats/onnx_text/parser.h"
#include "graph/model_access.h"

namespace tercel {

Model text_model(std::string_view text, int opset) {
  const auto whole = std::make_shared<const std::string>(
      fmt::format(R"(<ir_version: 10, opset_import: ["" : {}, "local" : 1]> {})", opset, text));
  return ModelAccess::wrap(parse_model({"test.onnxtxt", whole}));
}

std::string filled_weights(std::string_view name, std::string_view sizes) {
  return fmt::format(
      "{0}_shape = Constant<value_ints = [{1}]>() {0} = ConstantOfShape<value = float[1] "
      "{{0.01}}>({0}_shape)\n",
      name, sizes);
}

}  // namespace tercel
