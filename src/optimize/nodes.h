// Making and reading nodes, for rewrites.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"
#include "graph/graph.h"

namespace tercel {

/// True for a node of the standard domain with this type. For a step, use `spec_of`.
bool is_op(const Node& node, std::string_view op_type);

/// The node's type as a user knows it: "Conv", whatever that was lowered to.
std::string_view familiar_type(const Node& node);

/// A node of the standard domain, at the opset that rewrites are written for.
Node make_node(std::string op_type, std::vector<std::string> inputs, std::string output,
               std::vector<Attribute> attributes = {});

/// An Identity that defines an output of `replaced`, and stands for it in errors and profiles.
Node identity_for(const Node& replaced, size_t output, std::string source);

/// Makes `node` stand for those nodes of the file too, up to as many as anyone would read.
void add_origins(Node& node, const std::vector<std::string>& origins);

/// For nodes that inference has already checked. An absent input is an empty name.
const std::string& input_name(const Node& node, size_t i);
int64_t int_of(const Node& node, std::string_view attribute, int64_t fallback);
float float_of(const Node& node, std::string_view attribute, float fallback);
std::vector<int64_t> ints_of(const Node& node, std::string_view attribute);
std::string string_of(const Node& node, std::string_view attribute, std::string_view fallback);

}  // namespace tercel
