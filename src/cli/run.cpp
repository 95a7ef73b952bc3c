#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/data_flags.h"
#include "cli/common/inputs.h"
#include "cli/common/model_options.h"
#include "cli/common/ranking.h"
#include "cli/common/values.h"
#include "formats/arrays/arrays.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "graph/scope.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct RunResults {
  std::vector<ValueSpec> specs;
  std::vector<Value> values;
  /// As in `InputRun`.
  std::vector<std::string> sources;
  std::vector<std::optional<Ranking>> rankings;
};

/// One output of several runs, with a row for each.
Tensor stacked_output(const std::vector<std::vector<Value>>& runs, size_t index, const std::string& name) {
  const Value& first = runs.front()[index];
  for (const std::vector<Value>& run : runs) {
    if (run[index].kind() == Value::Kind::Tensor && run[index].tensor().shape() == first.tensor().shape())
      continue;
    fail(ErrorCode::InvalidArgument,
         "output '{}' is not a tensor of one shape for all rows; run them one at a time", name);
  }
  Shape shape = first.tensor().shape();
  if (shape.empty() || shape.front() != 1) shape.insert(shape.begin(), 1);
  shape.front() = std::ssize(runs);
  const DataType type = first.tensor().type();
  const std::int64_t size = first.tensor().size();
  Tensor stacked = Tensor::zeros(shape, type);
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    convert_elements(type, runs[i][index].tensor().data(), type,
                     skip_elements(type, stacked.mutable_data(), i * size), size);
  }
  return stacked;
}

/// Each of `names` is a value's, or that of the node which makes it.
Model with_inner_values(const Model& model, std::vector<std::string> names) {
  if (names.empty()) return model;
  const ModelDef& definition = ModelAccess::definition(model);
  std::vector<std::string> values;
  for (const Node& node : definition.graph.nodes)
    values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  std::erase(values, "");
  const std::unordered_set<std::string> given = given_values(definition.graph);
  for (std::string& name : names) {
    if (given.contains(name) || std::ranges::count(values, name) > 0) continue;
    const auto node = std::ranges::find(definition.graph.nodes, name, &Node::name);
    if (name.empty() || node == definition.graph.nodes.end() || node->outputs.empty()) {
      fail(ErrorCode::InvalidArgument,
           "--value: the graph has no value or node '{}'; 'tercel inspect --ops' lists them{}", name,
           suggestion(name, values));
    }
    name = node->outputs.front().empty() ? node->outputs.back() : node->outputs.front();
  }
  return ModelAccess::wrap(with_outputs(definition, names));
}

RunResults run_on_files(const Model& model, const Session& session, const std::vector<std::string>& arguments,
                        const DataOptions& options) {
  std::optional<Stream> stream;
  if (!declared_state(ModelAccess::definition(model)).empty()) stream = session.stream();
  RunResults results{stream ? stream->outputs() : session.outputs()};
  std::vector<std::vector<Value>> runs;
  std::int64_t steps = 0;
  std::int64_t recordings = 0;
  read_inputs(model, arguments, options, [&](const InputRun& run) {
    if (steps++ == 0 || run.starts_recording) {
      ++recordings;
      if (stream) stream->reset();
    }
    std::vector<Value> outputs = stream ? stream->run_named(run.inputs) : session.run_named(run.inputs);
    if (!run.is_shown) return;
    runs.push_back(std::move(outputs));
    results.sources.insert(results.sources.end(), run.sources.begin(), run.sources.end());
  });
  if (stream && steps > recordings) {
    report_note(fmt::format("the model has state, so its input is taken as {} steps of {}", steps,
                            recordings == 1 ? "one stream" : counted(recordings, "recording")));
  }
  for (size_t i = 0; i < results.specs.size(); ++i)
    results.values.push_back(runs.size() == 1 ? runs.front()[i]
                                              : stacked_output(runs, i, results.specs[i].name));
  return results;
}

void save_results(const RunResults& results, const std::string& path) {
  std::vector<NamedTensor> arrays;
  for (size_t i = 0; i < results.values.size(); ++i)
    flatten_value(results.specs[i].name, results.values[i], arrays);
  write_npz(path, arrays);
}

void print_results(const RunResults& results, const Model& model) {
  bool whole = true;
  for (size_t i = 0; i < results.values.size(); ++i) {
    if (const std::optional<Ranking>& ranking = results.rankings[i]) {
      print_ranking(results.specs[i].name, *ranking, results.sources);
    } else {
      whole = print_value(results.specs[i].name, results.values[i]) && whole;
    }
  }
  const std::vector<std::optional<Ranking>> answers = label_outputs(results.values, model);
  for (size_t i = 0; i < answers.size(); ++i) {
    const std::optional<Ranking>& answer = answers[i];
    if (answer && !results.rankings[i]) print_ranking(results.specs[i].name, *answer, results.sources);
  }
  flush_output();
  if (!whole) report_note("some values are left out; -o and --json give them all");
}

void write_result(JsonWriter& json, const RunResults& results, size_t i) {
  json.key("name").string(results.specs[i].name);
  if (results.values[i].kind() == Value::Kind::Tensor) {
    json.layout(results.values[i].tensor());
  } else {
    json.key("type").string(results.specs[i].type);
    json.key("shape").null();
  }
  if (const std::optional<Ranking>& ranking = results.rankings[i]) {
    write_ranking(json.key("top"), *ranking);
  } else {
    write_value(json.key("value"), results.values[i]);
  }
}

void write_results(const RunResults& results) {
  JsonWriter json(print);
  json.object([&] {
    if (!results.sources.empty())
      json.key("samples").list(results.sources, [&](const std::string& source) { json.string(source); });
    json.key("outputs").array([&] {
      for (size_t i = 0; i < results.values.size(); ++i) json.object([&] { write_result(json, results, i); });
    });
  });
}

class RunCommand final : public Command {
 public:
  Usage usage() override {
    const auto set_output = [this](const std::string& path) {
      if (extension_of(path) != ".npz") {
        throw UsageError(fmt::format("expected a name that ends in .npz, but got '{}'", path));
      }
      output_ = path;
    };
    const auto set_top = [this](const std::string& text) { top_ = parse_whole_number(text, 1); };
    return {"run",
            "Run a model on inputs from files",
            model_.around(data_.between(
                {inputs_option(inputs_),
                 {"-o,--output", "OUT.npz", "Save the outputs instead of printing them", set_output},
                 {"--top", "K", "Print the K best classes for each sample", set_top},
                 {"--value", "NAME", "Also give this value from inside the graph",
                  [this](const std::string& name) { values_.push_back(name); }, Option::Count::Repeated}},
                with_session_options({json_option(json_)}, session_))),
            {"tercel run model.tflite -i cat.jpg dog.png --top 5",
             "tercel run gestures.onnx -i log.csv --window 50 --features ax,ay,az",
             "tercel run bert.onnx -i input_ids=ids.npy attention_mask=mask.npy -o out.npz",
             "tercel run model.onnx -i inputs.npz --json"}};
  }

  void execute() override {
    const Model model = with_inner_values(model_.load(), values_);
    if (!output_.empty()) check_output_option(output_, files_to_be_read(model, inputs_));
    const Session session = open_session(model, session_);
    RunResults results = run_on_files(model, session, inputs_, data_.options());
    if (top_ > 0) results.rankings = rank_outputs(results.values, top_, model);
    results.rankings.resize(results.values.size());

    if (!output_.empty()) save_results(results, output_);
    if (json_) {
      write_results(results);
    } else if (output_.empty() || top_ > 0) {
      print_results(results, model);
    }
  }

 private:
  ModelOptions model_;
  SessionOptions session_;
  std::vector<std::string> inputs_;
  DataFlags data_;
  std::vector<std::string> values_;
  std::string output_;
  std::int64_t top_ = 0;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace tercel
