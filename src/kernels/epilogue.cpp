#include "kernels/epilogue.h"

#include "kernels/int8/elementwise.h"

namespace tercel::kernels {

void finish_pass(const Epilogue& epilogue, void* y, std::int64_t first, std::int64_t count) {
  if (epilogue.result_bytes() > 1) {
    float* floats = static_cast<float*>(y) + first;
    return activate(epilogue.activation, floats, floats, count);
  }
  const Requantization& constants = *epilogue.integers.constants;
  std::uint8_t* bytes = static_cast<std::uint8_t*>(y) + first;
  if (constants.table) look_up(*constants.table, bytes, bytes, count);
  if (constants.with_residual) {
    combine(*constants.with_residual, {.inputs = {{{.step = 1}, {.step = 1}}}, .columns = count}, bytes,
            epilogue.integers.residual + first, bytes);
  }
}

}  // namespace tercel::kernels
