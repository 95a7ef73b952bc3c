#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/inputs.h"
#include "cli/common/model_options.h"
#include "cli/common/table.h"
#include "cli/common/timing.h"
#include "formats/json/json_writer.h"
#include "kernels/target.h"

namespace tercel {
namespace {

struct BenchResult {
  NamedInputs inputs;
  double load_seconds = 0;
  Timing timing;
  int threads = 0;
  std::string instruction_set;
};

/// Prefers `run_into`, as an application that cares for speed would. That takes only the usual inputs, and
/// only outputs that are tensors of the same shape on every run.
Timing time_session(const Session& session, const NamedInputs& named) {
  std::vector<Tensor> inputs;
  for (const ValueSpec& input : session.inputs()) {
    if (const auto found = named.find(input.name); found != named.end())
      inputs.push_back(found->second.tensor());
  }
  std::vector<Tensor> outputs;
  for (const Value& output : session.run_named(named)) {
    if (output.kind() == Value::Kind::Tensor) outputs.push_back(output.tensor());
  }
  if (inputs.size() == named.size()) {
    try {
      return time_repeatedly([&] { session.run_into(inputs, outputs); });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::InvalidArgument) throw;
    }
  }
  return time_repeatedly([&] { session.run_named(named); });
}

void print_bench(const BenchResult& result) {
  print_heading("Inputs");
  Table inputs({{}, {}});
  for (const auto& [name, value] : result.inputs) inputs.add_row({name, layout_text(value.tensor())});
  inputs.print();

  const Timing& timing = result.timing;
  print_heading("Time per run");
  Table times({{}, number_column(), {}});
  times.add_row({"median", duration_text(timing.median)});
  times.add_row({"p90", duration_text(timing.p90)});
  times.add_row({"p99", duration_text(timing.p99)});
  times.add_row({"spread", duration_text(timing.spread), "between the quartiles"});
  times.print();

  print_heading("Conditions");
  const std::string groups =
      timing.runs_per_sample > 1 ? fmt::format(", timed in groups of {}", timing.runs_per_sample) : "";
  Table conditions({{}, {}});
  conditions.add_row({"runs", fmt::format("{} after warm-up{}", grouped_number(timing.runs), groups)});
  conditions.add_row({"load time", duration_text(result.load_seconds)});
  conditions.add_row({"threads", std::to_string(result.threads)});
  conditions.add_row({"instruction set", result.instruction_set});
  conditions.print();
}

void write_bench(const BenchResult& result) {
  JsonWriter json(print);
  const auto write_time = [&](std::string_view key, double seconds) {
    json.key(key).number(std::round(seconds * 1e9) / 1e3);
  };
  json.object([&] {
    json.key("inputs").objects(result.inputs, [&](const auto& input) {
      json.key("name").string(input.first);
      json.layout(input.second.tensor());
    });
    write_time("median_us", result.timing.median);
    write_time("p90_us", result.timing.p90);
    write_time("p99_us", result.timing.p99);
    write_time("spread_us", result.timing.spread);
    write_time("load_us", result.load_seconds);
    json.key("runs").integer(result.timing.runs);
    json.key("threads").integer(result.threads);
    json.key("instruction_set").string(result.instruction_set);
  });
}

class BenchCommand final : public Command {
 public:
  Usage usage() override {
    return {"bench",
            "Time a model, on given or made-up inputs",
            model_.around(with_session_options({inputs_option(inputs_), json_option(json_)}, session_)),
            {"tercel bench model.onnx --threads 1", "tercel bench bert.onnx --dim batch=1 --dim sequence=128",
             "tercel bench model.onnx -i image.npy --json"}};
  }

  void execute() override {
    const Stopwatch loading;
    const Model model = model_.load();
    const Session session = open_session(model, session_);
    BenchResult result{.load_seconds = loading.seconds(),
                       .threads = session.threads(),
                       .instruction_set = session_.optimize ? current_simd_target() : "none"};
    result.inputs = inputs_to_time(model, session, inputs_);
    result.timing = time_session(session, result.inputs);
    json_ ? write_bench(result) : print_bench(result);
  }

 private:
  ModelOptions model_;
  SessionOptions session_;
  std::vector<std::string> inputs_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace tercel
