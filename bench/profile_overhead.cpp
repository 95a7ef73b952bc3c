// What timing each step adds to a run. Takes models with float inputs of fixed shapes, and runs each on one
// thread with the timer off and on in turns, so that both see the same machine.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "profile/measure/describe_steps.h"
#include "profile/measure/step_timer.h"
#include "runtime/executable.h"

namespace tercel {
namespace {

constexpr double kSecondsPerModel = 3;

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return percentile_of(values, 50);
}

void print_overhead(const char* path) {
  const Session session(Model::load(path), {.threads = 1});
  std::map<std::string, Value> inputs;
  for (const ValueSpec& input : session.inputs()) {
    Shape shape;
    for (const auto& dimension : input.shape.value()) shape.push_back(dimension.size.value());
    inputs[input.name] = Tensor::ones(shape);
  }
  const BoundRun bound = SessionAccess::bind(session, inputs);
  const std::vector<DescribedStep> steps = describe_steps(bound);
  StepTimer timer(steps);
  std::vector<double> plain;
  std::vector<double> ratios;
  for (const Stopwatch total; total.seconds() < kSecondsPerModel;) {
    Stopwatch watch;
    bound.executable.run(bound.inputs);
    plain.push_back(watch.lap());
    timer.run(bound);
    ratios.push_back(watch.lap() / plain.back());
  }
  fmt::print("{}: {} steps, {:.1f} us a run, {:+.2f}% when profiled (median of {} pairs)\n", path,
             steps.size(), median_of(plain) * 1e6, (median_of(ratios) - 1) * 100, ratios.size());
}

}  // namespace
}  // namespace tercel

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw std::invalid_argument("usage: profile_overhead MODEL.onnx...");
    for (int i = 1; i < argc; ++i) tercel::print_overhead(argv[i]);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
