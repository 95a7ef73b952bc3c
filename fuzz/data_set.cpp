// The input's first byte chooses the options, and the rest is the file.
#include "formats/dataset/data_set.h"

#include <bitset>

#include "base/mapped_file.h"
#include "eval/evaluate.h"
#include "targets.h"

namespace tercel {
namespace {

constexpr std::string_view kScoredModel = R"(<ir_version: 10, opset_import: ["" : 21]>
  g (float[N, 3] x) => (float[N, 2] y) <float[3, 2] w = {1, 0, 0, 1, 1, 1}> { y = MatMul(x, w) })";

DataOptions chosen_data_options(std::bitset<8> choice) {
  DataOptions options{.maxlen = choice[0] ? 3 : 0, .decimal_mark = choice[1] ? ',' : '\0', .has_flags = true};
  if (choice[2]) options.on_bad_row = [](const std::string&) {};
  if (choice[3]) options.columns = {"label"};
  if (choice[4]) options.encoding = "latin-1";
  if (choice[5]) options.header_lines = 1;
  return options;
}

std::filesystem::path chosen_data_path(std::bitset<8> choice, std::string_view content) {
  const std::string file = zipped_if_several_arrays(content);
  if (choice[6]) return input_as_file("folder/walk.txt", file).parent_path();
  return input_as_file(choice[7] ? "data.txt" : "data.csv", file);
}

}  // namespace

void fuzz_data_set(std::string_view input) {
  static const Session session(Model::from_bytes(bytes_of(kScoredModel)), {.threads = 1});
  if (input.empty()) return;
  const std::bitset<8> choice(static_cast<unsigned char>(input.front()));
  const DataSet data(chosen_data_path(choice, input.substr(1)), chosen_data_options(choice));
  if (data.medium() != Medium::Text) return;
  allow_refusal([&] { data.read({}, [](const Row&, double) {}); });
  allow_refusal([&] { evaluate(session, data, {.mode = DataMode::Regression, .threads = 1}); });
  const bool has_steps = input.size() % 2 == 0;
  const DataSet log =
      data.in_form({.series = {3, 2, input.size() % 3 == 0 ? 4 : 2, has_steps ? 1 : 0, has_steps}});
  allow_refusal([&] { log.read({}, [](const Row&, double) {}); });
  evaluate(session, data, {.threads = 1});
}

}  // namespace tercel
