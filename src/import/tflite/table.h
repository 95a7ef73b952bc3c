// Every operator that can be converted. Each family has a file, which adds its operators to the table.
#pragma once

#include <functional>

#include "import/tflite/call.h"

namespace tercel {

struct TfliteConverter {
  std::function<void(TfliteCall&)> convert;
  /// It only moves the elements of input 0, so for a complex tensor it serves for each part.
  bool moves_data = false;

  std::vector<TfliteValue> apply(const TfliteOperator& op, const TfliteSubgraph& subgraph,
                                 std::vector<std::optional<TfliteValue>> inputs, TfliteWalker& walker) const;
};

class TfliteTable {
 public:
  std::map<std::string, TfliteConverter, std::less<>> builtin;
  std::map<std::string, TfliteConverter, std::less<>> custom;
};

/// Null if there is none.
const TfliteConverter* find_tflite_converter(const TfliteOperator& op);

/// The build writes this, which calls each file's `add_tflite_NAME`.
void add_all_tflite_operators(TfliteTable& table);

}  // namespace tercel
