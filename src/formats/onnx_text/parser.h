// Reads ONNX's text syntax: a whole model, or one part on its own. docs/text-syntax.md has the grammar.
//
// Each function must use up its text, and otherwise throws an `InvalidModel` error that gives the line, the
// column and what was expected. Whether operators and values exist is not checked here.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "formats/onnx_text/read_attribute.h"
#include "formats/onnx_text/read_graph.h"
#include "formats/onnx_text/read_tensor.h"
#include "formats/onnx_text/read_type.h"
#include "graph/graph.h"

namespace tercel {

/// Reads `source.text`. The model keeps the source, so that later checks can point at a line.
ModelDef parse_model(Source source);

/// `<domain: "local", opset_import: ["" : 18]> Twice (x) => (y) { y = Add(x, x) }`
Function parse_function(std::string_view text);

/// Has `read` use up `text`, and gives its errors their line and column.
void read_whole_text(std::string_view text, FunctionRef<void(Lexer&)> read, const std::string& file_name);

template <class Read>
auto parse_whole_text(std::string_view text, Read read, const std::string& file_name = {}) {
  std::invoke_result_t<Read, Lexer&> part;
  read_whole_text(text, [&](Lexer& lexer) { part = read(lexer); }, file_name);
  return part;
}

// The library itself reads only models and functions. The rest are inline, so it has no code for them.

/// `scale (float[N] x) => (float[N] y) <float two = {2}> { y = Mul(x, two) }`
inline Graph parse_graph(std::string_view text) { return parse_whole_text(text, read_graph); }
/// `[label] y = Softmax <axis = 1> (x)`
inline Node parse_node(std::string_view text) { return parse_whole_text(text, read_node); }
/// `perm = [1, 0]`, `alpha: float = @slope`
inline Attribute parse_attribute(std::string_view text) { return parse_whole_text(text, read_attribute); }
/// `float[2] {1, 2}`, `int64 axis = {0}`
inline NamedTensor parse_tensor(std::string_view text) { return parse_whole_text(text, read_named_tensor); }
/// `seq(float[N, 4])`
inline Type parse_type(std::string_view text) { return parse_whole_text(text, read_type); }

/// Any number of nodes, with or without braces around them.
inline std::vector<Node> parse_nodes(std::string_view text) {
  return parse_whole_text(text, [](Lexer& lexer) {
    if (lexer.at("{")) return read_body(lexer);
    std::vector<Node> nodes;
    while (!lexer.at_end()) nodes.push_back(read_node(lexer));
    return nodes;
  });
}

/// `N, ?, 4`, with or without square brackets around it.
inline std::vector<DeclaredDim> parse_shape(std::string_view text) {
  return parse_whole_text(text, [](Lexer& lexer) {
    if (lexer.at("[")) return read_dimensions(lexer);
    std::vector<DeclaredDim> dimensions;
    do {
      dimensions.push_back(read_dimension(lexer));
    } while (lexer.accept(","));
    return dimensions;
  });
}

}  // namespace tercel
