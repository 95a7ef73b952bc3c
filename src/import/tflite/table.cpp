#include "import/tflite/table.h"

namespace tercel {

std::vector<TfliteValue> TfliteConverter::apply(const TfliteOperator& op, const TfliteSubgraph& subgraph,
                                                std::vector<std::optional<TfliteValue>> inputs,
                                                TfliteWalker& walker) const {
  const auto results_for = [&](std::vector<std::optional<TfliteValue>> given) {
    TfliteCall call(op, subgraph, std::move(given), walker);
    convert(call);
    return std::move(call).results();
  };
  if (!moves_data || inputs.empty() || !inputs[0] || inputs[0]->imaginary.name.empty())
    return results_for(std::move(inputs));
  const GraphValue imaginary = std::exchange(inputs[0]->imaginary, {});
  std::vector<TfliteValue> results = results_for(inputs);
  inputs[0]->stored = imaginary;
  const std::vector<TfliteValue> imaginary_results = results_for(std::move(inputs));
  for (size_t i = 0; i < results.size(); ++i) results[i].imaginary = imaginary_results[i].stored;
  return results;
}

const TfliteConverter* find_tflite_converter(const TfliteOperator& op) {
  static const TfliteTable table = [] {
    TfliteTable all;
    add_all_tflite_operators(all);
    return all;
  }();
  const auto& converters = op.is_custom ? table.custom : table.builtin;
  const auto found = converters.find(op.type);
  return found == converters.end() ? nullptr : &found->second;
}

}  // namespace tercel
