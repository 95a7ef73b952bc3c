#include <fmt/format.h>

#include "base/arithmetic.h"
#include "profile/findings/suspects.h"
#include "profile/tensor_list.h"

namespace tercel {
namespace {

struct UnalignedOperand {
  int input = 0;
  int64_t inner = 0;
  /// In elements.
  int64_t wanted_multiple = 0;
};

/// 0 for a type that the cube units do not multiply, or that is unknown.
int64_t cube_element_bytes(std::string_view type) {
  if (type == "FLOAT") return 4;
  if (type == "FLOAT16" || type == "BF16") return 2;
  return type == "INT8" ? 1 : 0;
}

/// The bytes that rows should be a multiple of. Padding to a whole line only pays for long rows of a large
/// matrix.
int64_t wanted_row_bytes(const Shape& shape, int64_t element_bytes) {
  constexpr int64_t kBlockBytes = 32;
  constexpr int64_t kLineBytes = 512;
  constexpr double kLargeBytes = 1 << 20;
  auto bytes = static_cast<double>(element_bytes);
  for (const int64_t size : shape) bytes *= static_cast<double>(size);
  return bytes >= kLargeBytes && shape.back() > kLineBytes / element_bytes ? kLineBytes : kBlockBytes;
}

std::optional<UnalignedOperand> unaligned_operand(const TaskRow& task, const TextPool& texts) {
  std::string_view shapes = texts[task.inputs.shapes];
  std::string_view types = texts[task.inputs.types];
  std::string_view formats = texts[task.inputs.formats];
  for (int input = 0; input < 2; ++input) {
    const std::optional<Shape> shape = listed_shape(take_listed(shapes));
    const int64_t element_bytes = cube_element_bytes(take_listed(types));
    // The private formats are padded to whole tiles already.
    if (!is_plain_format(take_listed(formats)) || element_bytes == 0) continue;
    if (!shape || shape->size() < 2 || shape->back() == 1) continue;
    const int64_t multiple = wanted_row_bytes(*shape, element_bytes) / element_bytes;
    if (shape->back() % multiple != 0) return UnalignedOperand{input, shape->back(), multiple};
  }
  return std::nullopt;
}

bool is_cube_product(const TaskRow& task, const TextPool& texts) {
  const std::string_view core = texts[task.core];
  if (core != "AI_CORE" && core != "MIX_AIC") return false;
  const std::string_view type = texts[task.type];
  return type.find("MatMul") != std::string::npos || type.find("Matmul") != std::string::npos ||
         type.starts_with("Gemm");
}

}  // namespace

void find_unaligned_matmuls(const FindingContext& context, std::vector<Finding>& findings) {
  const TextPool& texts = context.table.texts;
  const Suspects suspects(context, [&](const TaskRow& task) {
    return task.duration_ns >= kShortestTunableNs && is_cube_product(task, texts) &&
           unaligned_operand(task, texts).has_value();
  });
  if (!context.matters(suspects.at_stake_ns())) return;
  findings.push_back(suspects.finding(
      "unaligned_matmul", "Matrix multiplies read badly aligned rows",
      "Pad the inner axis (the hidden size, vocabulary or sequence length) to the multiple shown, or store "
      "the weight transposed if its other axis is aligned, or in FRACTAL_NZ. That saves part of their time.",
      [&](const TaskRow& task) {
        const UnalignedOperand operand = unaligned_operand(task, texts).value_or(UnalignedOperand{});
        return fmt::format("{}, where input {} has an inner axis of {}, not a multiple of {}",
                           evidence_inputs(task, texts), operand.input, operand.inner,
                           operand.wanted_multiple);
      }));
}

}  // namespace tercel
