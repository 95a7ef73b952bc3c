#include "cli/common/inputs.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/same_file.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/data_input.h"
#include "eval/made_up_inputs.h"
#include "eval/steps.h"
#include "formats/arrays/arrays.h"
#include "formats/dataset/line_reader.h"
#include "graph/model_access.h"
#include "graph/signature.h"
#include "graph/value_info.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct GivenArray {
  /// The input that it is meant for, or empty to go by position.
  std::string input;
  Tensor tensor;
  /// For messages: "x.npy", "'mask' in batch.npz".
  std::string origin;
  /// At `origin` is a data set, which is read once its input is known.
  bool is_data = false;
};

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_data_input(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) || medium_of(path) != Medium::Text ||
         is_text_file(path);
}

/// What NumPy makes unless it is told otherwise. Any other type was chosen, and probably for another model:
/// bytes given for floats are an image that still needs scaling.
bool is_default_type(DataType type) {
  return type == DataType::Float64 || type == DataType::Float32 || type == DataType::Int64 ||
         type == DataType::Int32;
}

/// The position of the first element that `converted` has changed, other than by rounding a float to a float.
std::optional<int64_t> first_spoilt_element(const Tensor& original, const Tensor& converted) {
  constexpr double kCoarsestRounding = 1.0 / 256;  // That of bfloat16.
  constexpr double kLargestUnderflow = 6e-8;       // That of float16.
  const bool may_round = is_float(original.type()) && is_float(converted.type());
  const std::vector<double> before = to_vector<double>(original);
  const std::vector<double> after = to_vector<double>(converted);
  for (int64_t i = 0; i < original.size(); ++i) {
    const double allowed = std::max(std::abs(before[i]) * kCoarsestRounding, kLargestUnderflow);
    const bool rounded = may_round && std::isfinite(before[i]) && std::abs(after[i] - before[i]) <= allowed;
    if (before[i] != after[i] && !rounded && !(std::isnan(before[i]) && std::isnan(after[i]))) return i;
  }
  if (original.type() != DataType::Int64) return std::nullopt;
  // Doubles cannot tell large integers apart.
  const std::vector<int64_t> returned = to_vector<int64_t>(converted);
  const auto changed =
      std::mismatch(returned.begin(), returned.end(), original.values<int64_t>().begin()).first;
  return changed == returned.end() ? std::nullopt : std::optional(changed - returned.begin());
}

std::string numpy_type_name(DataType type) {
  return type == DataType::Float32   ? "float32"
         : type == DataType::Float64 ? "float64"
                                     : std::string(to_string(type));
}

Tensor converted_for(const ValueDecl& input, const GivenArray& given) {
  const DataType from = given.tensor.type();
  const DataType to = input.type.element;
  if (input.type.kind != TypeKind::Tensor || from == to) return given.tensor;
  const std::string mismatch = fmt::format("input '{}' takes {}, but {} holds {}", input.name,
                                           numpy_type_name(to), given.origin, numpy_type_name(from));
  if (!is_default_type(from) || !is_number(to))
    fail(ErrorCode::InvalidArgument, "{}; convert it first", mismatch);
  Tensor converted = given.tensor.cast(to);
  if (const std::optional<int64_t> position = first_spoilt_element(given.tensor, converted)) {
    fail(ErrorCode::InvalidArgument, "{}, and converting would change element {}, which is {}", mismatch,
         *position, element_text(given.tensor, *position));
  }
  report_note(mismatch + "; converted");
  return converted;
}

/// An array of several samples for a batch of 1, or of several steps for a model with state, makes a run of
/// each.
std::vector<NamedInputs> runs_of_array(const Model& model, const ValueDecl& input, const Tensor& array) {
  const ValueSpec spec = spec_of(input);
  const auto is_made_of = [&](const StepSize& part) {
    for (int64_t axis = 0; axis < array.rank(); ++axis) {
      const int64_t size = array.shape()[axis];
      const int64_t wanted = (*spec.shape)[axis].size.value_or(size);
      if (axis == part.axis ? wanted != part.length || size <= wanted || size % wanted != 0 : size != wanted)
        return false;
    }
    return true;
  };
  if (!spec.shape || array.size() == 0 || array.rank() < 2 || std::ssize(*spec.shape) != array.rank())
    return {{{input.name, array}}};
  for (const StepSize& part :
       {step_size_of(ModelAccess::definition(model), spec).value_or(StepSize()), StepSize()}) {
    if (!is_made_of(part)) continue;
    std::vector<NamedInputs> runs;
    for (int64_t start = 0; start < array.shape()[part.axis]; start += part.length)
      runs.push_back({{input.name, array.slice(part.axis, start, start + part.length)}});
    return runs;
  }
  return {{{input.name, array}}};
}

void add_to_runs(std::vector<InputRun>& runs, const std::string& name, const std::vector<InputRun>& batches) {
  if (runs.empty()) runs.resize(batches.size());
  if (runs.size() != batches.size()) {
    fail(ErrorCode::InvalidArgument, "input '{}' is given for {}, but '{}' for {}; give each as many rows",
         name, counted(std::ssize(batches), "run"), runs.front().inputs.begin()->first, runs.size());
  }
  for (size_t i = 0; i < runs.size(); ++i) {
    runs[i].inputs[name] = batches[i].inputs.at(name);
    runs[i].starts_recording = runs[i].starts_recording || batches[i].starts_recording;
    runs[i].is_shown = runs[i].is_shown && batches[i].is_shown;
    if (runs[i].sources.empty()) runs[i].sources = batches[i].sources;
  }
}

class InputMatcher {
 public:
  explicit InputMatcher(const Model& model)
      : model_(model), declared_(ModelAccess::definition(model).graph.inputs) {
    for (const ValueSpec& input : model.inputs()) needed_names_.push_back(input.name);
  }

  void read(const std::string& argument) {
    if (const ValueDecl* input = named_in(argument)) {
      read_one(input->name, argument.substr(input->name.size() + 1));
    } else {
      read_all(argument);
    }
  }

  void match(const DataOptions& options, TakeRun take) {
    if (is_table_for_all() || is_data_for_sole_input()) {
      std::vector<std::filesystem::path> paths;
      for (const GivenArray& given : given_) paths.emplace_back(given.origin);
      return read_data_input(paths, model_, model_.inputs(), options, take);
    }
    std::map<std::string, const GivenArray*> chosen;
    for (const GivenArray& given : given_) {
      if (given.input.empty() || chosen.emplace(given.input, &given).second) continue;
      fail(ErrorCode::InvalidArgument,
           "input '{}' is given twice, by {} and by {}; use -i NAME=FILE for each", given.input,
           chosen[given.input]->origin, given.origin);
    }
    auto next = needed_names_.begin();
    for (const GivenArray& given : given_) {
      if (!given.input.empty()) continue;
      while (next != needed_names_.end() && chosen.contains(*next)) ++next;
      if (next == needed_names_.end()) {
        fail(ErrorCode::InvalidArgument, "no input is left for {}: {}", given.origin, inputs_text());
      }
      chosen[*next] = &given;
    }
    for (const std::string& name : needed_names_) {
      if (!chosen.contains(name)) require_optional(*find(name));
    }
    std::map<std::string, std::vector<InputRun>> by_input;
    size_t most_samples = 1;
    for (const auto& [name, given] : chosen) {
      const std::vector<InputRun>& batches = by_input[name] = runs_of(*given, *find(name), options);
      if (!batches.front().sources.empty()) most_samples = std::max(most_samples, batches.size());
    }
    std::vector<InputRun> runs;
    for (auto& [name, batches] : by_input) {
      // One array, such as a sample rate, goes with each picture, sound or window of another input.
      if (batches.size() == 1 && !chosen[name]->is_data)
        batches.resize(most_samples, InputRun(batches.front()));
      add_to_runs(runs, name, batches);
    }
    if (runs.empty()) runs.emplace_back();
    for (const InputRun& run : runs) take(run);
  }

 private:
  std::vector<InputRun> runs_of(const GivenArray& given, const ValueDecl& input,
                                const DataOptions& options) const {
    std::vector<InputRun> runs;
    if (given.is_data) {
      const std::filesystem::path path = given.origin;
      read_data_input({&path, 1}, model_, {spec_of(input)}, options,
                      [&](const InputRun& run) { runs.push_back(run); });
      return runs;
    }
    if (options.window > 0 && std::ranges::none_of(given_, &GivenArray::is_data))
      fail(ErrorCode::InvalidArgument, "{}: --window cuts text and sound, and not an array", given.origin);
    for (NamedInputs& inputs : runs_of_array(model_, input, converted_for(input, given)))
      runs.push_back({std::move(inputs)});
    return runs;
  }

  bool is_data_for_sole_input() const {
    const auto is_for_it = [&](const GivenArray& given) {
      return given.is_data && (given.input.empty() || given.input == needed_names_.front());
    };
    return needed_names_.size() == 1 && !given_.empty() && std::ranges::all_of(given_, is_for_it);
  }

  /// One text file for a model whose inputs could each take a column of it.
  bool is_table_for_all() const {
    const auto takes_one_value = [](const ValueSpec& input) {
      return input.shape && (input.shape->size() < 2 || input.shape->back().size == 1);
    };
    const std::vector<ValueSpec> inputs = model_.inputs();
    return given_.size() == 1 && given_[0].is_data && given_[0].input.empty() && inputs.size() > 1 &&
           std::all_of(inputs.begin(), inputs.end(), takes_one_value);
  }

  const ValueDecl* find(std::string_view name) const {
    const auto has_name = [&](const ValueDecl& input) { return input.name == name; };
    const auto found = std::find_if(declared_.begin(), declared_.end(), has_name);
    return found == declared_.end() ? nullptr : &*found;
  }

  std::string inputs_text() const {
    return needed_names_.empty() ? "the model takes none"
                                 : fmt::format("the model takes '{}'", join(needed_names_, "', '"));
  }

  /// Names and paths may both hold '=', so what exists decides where an argument splits.
  const ValueDecl* named_in(const std::string& argument) const {
    const bool is_path = path_exists(argument);
    const ValueDecl* named = nullptr;
    for (size_t sign = 0; (sign = argument.find('=', sign + 1)) != std::string::npos;) {
      const ValueDecl* input = find(argument.substr(0, sign));
      if (!input) continue;
      const bool has_file = path_exists(argument.substr(sign + 1));
      if (has_file && is_path) {
        fail(ErrorCode::InvalidArgument,
             "'{0}' is both a file and NAME=FILE; write ./{0} for the first, or {1}=./{2} for the second",
             argument, input->name, argument.substr(sign + 1));
      }
      if (has_file) return input;
      if (!is_path) named = input;
    }
    const size_t sign = argument.find('=');
    if (!is_path && !named && sign != std::string::npos && path_exists(argument.substr(sign + 1))) {
      fail_unknown_name(argument, argument.substr(0, sign));
    }
    return named;
  }

  [[noreturn]] void fail_unknown_name(std::string_view where, std::string_view name) const {
    fail(ErrorCode::InvalidArgument, "{}: there is no input '{}': {}{}", where, name, inputs_text(),
         suggestion(name, needed_names_));
  }

  void read_one(const std::string& input, const std::string& path) {
    if (is_data_input(path)) return given_.push_back({.input = input, .origin = path, .is_data = true});
    const std::vector<NamedTensor> arrays = read_arrays(path);
    std::vector<std::string> names;
    for (const NamedTensor& array : arrays) {
      if (arrays.size() == 1 || array.name == input) return given_.push_back({input, array.tensor, path});
      names.push_back(array.name);
    }
    fail(ErrorCode::InvalidArgument, "{} must hold one array, or one called '{}', but holds {}: {}", path,
         input, counted(std::ssize(arrays), "array"), join(names));
  }

  void read_all(const std::string& path) {
    const std::string stem = std::filesystem::path(path).stem().string();
    if (is_data_input(path)) return read_one(find(stem) ? stem : "", path);
    const std::vector<NamedTensor> arrays = read_arrays(path);
    for (const auto& [name, tensor, annotations, external] : arrays) {
      if (arrays.size() == 1) {
        given_.push_back({find(name) ? name : find(stem) ? stem : "", tensor, path});
      } else if (find(name) ||
                 name.starts_with("arr_")) {  // That is how numpy.savez numbers nameless arrays.
        given_.push_back({find(name) ? name : "", tensor, fmt::format("'{}' in {}", name, path)});
      } else {
        fail_unknown_name(path, name);
      }
    }
  }

  static void require_optional(const ValueDecl& input) {
    if (input.type.kind == TypeKind::Optional) return;
    fail(ErrorCode::InvalidArgument, "input '{}' ({}) is missing; {}", input.name,
         describe(input_info(input)),
         input.type.kind == TypeKind::Tensor
             ? fmt::format("give it with -i {}=FILE", input.name)
             : "files hold only tensors, so run this model from Python or C++");
  }

  const Model& model_;
  /// All inputs, and those without a default value.
  const std::vector<ValueDecl>& declared_;
  std::vector<std::string> needed_names_;
  std::vector<GivenArray> given_;
};

}  // namespace

Option inputs_option(std::vector<std::string>& target) {
  return {"-i,--input", "[NAME=]FILE", "Pictures, sound, text, .npy, .npz or .pb",
          [&target](const std::string& text) { target.push_back(text); }, Option::Count::Several};
}

void read_inputs(const Model& model, const std::vector<std::string>& arguments, const DataOptions& options,
                 TakeRun take) {
  InputMatcher matcher(model);
  for (const std::string& argument : arguments) matcher.read(argument);
  matcher.match(options, take);
}

std::vector<std::filesystem::path> files_to_be_read(const Model& model,
                                                    const std::vector<std::string>& arguments) {
  std::vector<std::filesystem::path> files = model.files();
  for (const std::string& argument : arguments) {
    if (path_exists(argument)) files.emplace_back(argument);
    for (size_t sign = 0; (sign = argument.find('=', sign + 1)) != std::string::npos;) {
      if (const std::string rest = argument.substr(sign + 1); path_exists(rest)) files.emplace_back(rest);
    }
  }
  return files;
}

void check_output_option(const std::filesystem::path& output,
                         const std::vector<std::filesystem::path>& files) {
  if (const std::filesystem::path* file = file_replaced_by(output, files))
    throw UsageError(
        fmt::format("-o would replace {}, which is an input; give it another name", file->string()));
}

NamedInputs inputs_to_time(const Model& model, const Session& session,
                           const std::vector<std::string>& arguments) {
  if (arguments.empty()) return make_up_inputs(session, report_note);
  NamedInputs first;
  read_inputs(model, arguments, {.on_note = report_note}, [&](const InputRun& run) {
    if (first.empty()) first = run.inputs;
  });
  return first;
}

}  // namespace tercel
