// How a command declares itself. Only main.cpp sees CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

/// A mistake that the command line alone reveals. It gives exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  enum class Count {
    AtMostOnce,
    Required,
    Repeated,
    /// Repeated, or with several values at once.
    Several,
  };

  /// "-o,--output", or "MODEL" for a positional argument.
  std::string names;
  /// What the help calls the value. Empty for a flag or a positional argument.
  std::string value;
  std::string help;
  /// Called for each value given. It may throw `UsageError`.
  std::function<void(const std::string&)> accept;
  Count count = Count::AtMostOnce;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// The options store their values in the command.
  virtual Usage usage() = 0;
  virtual void execute() = 0;
};

Option positional_option(std::string name, std::string help, std::string& target);
Option flag_option(std::string names, std::string help, bool& target);
Option json_option(bool& target);

/// Throws `UsageError` unless all of `text` is a whole number from `least` to `most`.
std::int64_t parse_whole_number(std::string_view text, std::int64_t least, std::int64_t most = INT64_MAX);
/// The same for a size: "4096", "64k", "1.5MiB", "2G".
std::int64_t parse_byte_count(std::string_view text);

std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_eval_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_profile_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_compile_command();
std::unique_ptr<Command> make_quantize_command();
std::unique_ptr<Command> make_compare_command();

}  // namespace tercel
