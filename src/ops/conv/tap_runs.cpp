#include "ops/conv/tap_runs.h"

#include <algorithm>

namespace tercel {

void for_each_tap_run(const WindowAxes& axes, FunctionRef<void(const TapRun&)> visit) {
  SmallInts kernel;
  SmallInts lines;
  for (const WindowAxis& axis : axes) {
    if (axis.output == 0) return;
    kernel.push_back(axis.kernel);
    lines.push_back(axis.output);
  }
  lines.pop_back();
  const WindowAxis& last = axes.back();
  SmallInts line(lines.size());
  SmallInts tap(kernel.size());
  int64_t line_number = 0;
  do {
    int64_t tap_number = 0;
    do {
      int64_t input_line = 0;
      bool inside = true;
      for (size_t i = 0; i < line.size() && inside; ++i) {
        const int64_t position = axes[i].position(line[i], tap[i]);
        inside = position >= 0 && position < axes[i].input;
        input_line = input_line * axes[i].input + position;
      }
      const int64_t start = last.position(0, tap.back());
      const int64_t first = std::max<int64_t>(ceil_div(-start, last.stride), 0);
      const int64_t end = std::min(ceil_div(last.input - start, last.stride), last.output);
      visit(inside && first < end
                ? TapRun{tap_number, input_line * last.input + last.position(first, tap.back()),
                         line_number * last.output + first, end - first}
                : TapRun{});
      ++tap_number;
    } while (next_index(tap, kernel));
    ++line_number;
  } while (next_index(line, lines));
}

}  // namespace tercel
