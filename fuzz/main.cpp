// libFuzzer's entry points. TERCEL_FUZZ_TARGET names the target.
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "mutators.h"
#include "support/temporary_folder.h"
#include "targets.h"

namespace tercel {
namespace {

struct FuzzTarget {
  std::string_view name;
  void (*run)(std::string_view input);
  /// Takes turns with libFuzzer's own changes to the bytes.
  std::string (*mutate)(std::string_view input, Dice& dice) = nullptr;
};

// A format is told by its content, so those that share a reader differ only in their seeds and mutators.
constexpr FuzzTarget kFuzzTargets[] = {
    {"arrays", fuzz_arrays, mutate_token},
    {"data_set", fuzz_data_set, mutate_token},
    {"dbg", fuzz_profile},
    {"hdf5", fuzz_hdf5},
    {"keras_config", fuzz_keras_config, mutate_token},
    {"keras_lite", fuzz_keras_lite, mutate_token},
    {"onnx", fuzz_onnx, mutate_model},
    {"onnx_text", fuzz_onnx, mutate_token},
    {"profile_csv", fuzz_profile, mutate_token},
    {"recording", fuzz_recording},
    {"tflite", fuzz_tflite},
};

const FuzzTarget& chosen_fuzz_target() {
  static const char* const name = std::getenv("TERCEL_FUZZ_TARGET");
  for (const FuzzTarget& target : kFuzzTargets) {
    if (name && target.name == name) return target;
  }
  fmt::print(stderr, "error: set TERCEL_FUZZ_TARGET to one of:\n");
  for (const FuzzTarget& target : kFuzzTargets) fmt::print(stderr, "  {}\n", target.name);
  std::_Exit(2);
}

}  // namespace

void report_finding(std::string_view what) {
  fmt::print(stderr, "FINDING: {}\n", what);
  std::abort();
}

void allow_refusal(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Internal) report_finding(error.what());
  } catch (const std::exception& error) {
    report_finding(error.what());
  }
}

std::filesystem::path input_as_file(std::string_view name, std::string_view content) {
  static const TemporaryFolder folder;
  // Emptying a file instead would make some file systems write it to the disk.
  std::filesystem::remove(folder / name);
  return folder.write(name, content);
}

}  // namespace tercel

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the runtimes choose these names.
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  tercel::allow_refusal([&] { tercel::chosen_fuzz_target().run({data, size}); });
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  tercel::Dice dice(seed);
  const auto mutate = tercel::chosen_fuzz_target().mutate;
  if (!mutate || dice.one_in(4)) return LLVMFuzzerMutate(data, size, capacity);
  try {
    return mutate({data, size}, dice).copy(data, capacity);
  } catch (const tercel::Error&) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
}

// Each exception makes ASan sweep its store of dead stack frames, so a small store is much quicker.
[[gnu::visibility("default")]] const char* __asan_default_options() { return "max_uar_stack_size_log=16"; }

[[gnu::visibility("default")]] const char* __ubsan_default_options() {
  return "halt_on_error=1:print_stacktrace=1";
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
