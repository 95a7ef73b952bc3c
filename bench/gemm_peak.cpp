// Times a large GEMM and a loop of bare multiply-adds in turns, because the peak drifts from second to
// second. Takes the seconds to spend, and prints the two rates of each turn as JSON.
#include <fmt/format.h>

#include <cstdlib>
#include <ctime>
#include <exception>
#include <span>

#include "base/lasting_buffer.h"
#include "kernels/peak.h"
#include "ops/common/packed_matrix.h"

namespace tercel::kernels {
namespace {

constexpr int64_t kSize = 1024;
constexpr int64_t kOperations = 2 * kSize * kSize * kSize;

/// In processor time, which leaves out the turns of other programs.
double seconds_of(FunctionRef<void()> work) {
  const std::clock_t begin = std::clock();
  work();
  return static_cast<double>(std::clock() - begin) / CLOCKS_PER_SEC;
}

LastingBuffer square_matrix() {
  LastingBuffer matrix(kSize * kSize * sizeof(float));
  int count = 0;
  for (float& value : std::span(matrix.as<float>(), kSize * kSize))
    value = static_cast<float>(++count % 101) / 101;
  return matrix;
}

void print_turns(double seconds) {
  const LastingBuffer a = square_matrix();
  const LastingBuffer c = square_matrix();
  const PackedMatrix b = PackedMatrix::from_rows(a.data(), kSize, kSize, /*transposed=*/false);
  const Gemm problem = b.product(a.as<float>(), kSize, c.as<float>());
  fmt::print(R"({{"size": {}, "turns": [)", kSize);
  for (const char* separator = ""; seconds > 0; separator = ", ") {
    const double peak = seconds_of([] { multiply_and_add(kOperations); });
    const double product = seconds_of([&] { gemm(problem, 0, kSize, 0, kSize); });
    fmt::print("{}[{:.0f}, {:.0f}]", separator, kOperations / peak, kOperations / product);
    seconds -= peak + product;
  }
  fmt::print("]}}\n");
}

}  // namespace
}  // namespace tercel::kernels

int main(int argc, char** argv) {
  try {
    tercel::kernels::print_turns(argc > 1 ? std::strtod(argv[1], nullptr) : 1);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return EXIT_FAILURE;
  }
}
