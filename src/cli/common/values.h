// A run's results as text, as JSON and as arrays for a file.
#pragma once

#include <string>
#include <vector>

#include "formats/json/json_writer.h"
#include "graph/graph.h"
#include "tercel/value.h"

namespace tercel {

/// A heading and the contents. Of a large value it prints only the ends, and then returns false.
bool print_value(const std::string& name, const Value& value);

/// A tensor is nested arrays, a sequence an array, a map an object, and nothing is null.
void write_value(JsonWriter& json, const Value& value);

/// Adds a tensor as NAME, a sequence as NAME.0, NAME.1, ... and a map as NAME.keys and NAME.values.
void flatten_value(const std::string& name, const Value& value, std::vector<NamedTensor>& arrays);

/// One of a map's keys, without quotes.
std::string key_text(const Tensor& keys, std::int64_t position);

}  // namespace tercel
