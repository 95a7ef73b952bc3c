#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/completion.h"
#include "cli/common/console.h"

namespace tercel {
namespace {

constexpr std::array kCommands{make_inspect_command, make_run_command,      make_bench_command,
                               make_eval_command,    make_convert_command,  make_profile_command,
                               make_report_command,  make_quantize_command, make_compare_command,
                               make_compile_command};

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2 };

std::string examples_text(const std::vector<std::string>& examples) {
  return "Examples:\n  " + join(examples, "\n  ");
}

CLI::Option* declare_option(CLI::App& app, const Option& option) {
  if (option.names.starts_with('-') && option.value.empty()) {
    return app.add_flag(option.names, option.help)->disable_flag_override();
  }
  CLI::Option* declared = app.add_option(option.names, CLI::callback_t(), option.help);
  declared->option_text(option.value.empty() ? " " : option.value);
  switch (option.count) {
    case Option::Count::Required: return declared->required();
    case Option::Count::Repeated: return declared->take_all();
    case Option::Count::Several: return declared->expected(1, -1)->allow_extra_args()->take_all();
    default: return declared;
  }
}

class CommandLine {
 public:
  CommandLine() : app_("Runs, times and inspects neural networks.", "tercel") {
    app_.set_help_flag("-h,--help", "Print this help");
    app_.set_version_flag("--version", std::string("tercel " TERCEL_VERSION), "Print the version");
    completion_ = declare_option(app_, completion_option());
    app_.require_subcommand(0, 1);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    std::vector<std::string> examples;
    for (const auto make : kCommands) examples.push_back(add(make()).examples.front());
    app_.footer(examples_text(examples) + "\n\n'tercel COMMAND --help' lists a command's options.");
  }

  void run(int argc, char** argv) {
    if (argc > 1) check_command_name(argv[1]);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
      return print_line(version.what());
    } catch (const CLI::Success&) {
      return print(app_.help());
    } catch (const CLI::ParseError& error) {
      throw UsageError(explain(error, argv[argc - 1]));
    }
    if (completion_->count() > 0) return print(completion_script(completion_->results().front(), usages_));
    const Entry* entry = chosen();
    if (!entry) throw UsageError(no_command_text());
    for (const auto& [option, parsed] : entry->options) {
      try {
        for (const std::string& value : parsed->results()) {
          // CLI11 takes whatever follows an option as its value.
          if (!option.value.empty() && entry->find(value))
            throw UsageError(fmt::format("expected {}, but got the option {}", option.value, value));
          option.accept(value);
        }
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: {}", parsed->get_name(), error.what()));
      }
    }
    entry->command->execute();
  }

  std::string help_command() const {
    const Entry* entry = chosen();
    return entry ? fmt::format("tercel {} --help", entry->app->get_name()) : "tercel --help";
  }

 private:
  struct Entry {
    std::unique_ptr<Command> command;
    CLI::App* app = nullptr;
    std::vector<std::pair<Option, const CLI::Option*>> options;
    std::string example;

    const Option* find(const std::string& name) const {
      for (const auto& [option, parsed] : options) {
        if (name.starts_with('-') && parsed->check_name(name)) return &option;
      }
      return nullptr;
    }
  };

  /// CLI11's own words for these slips do not say what to do.
  std::string explain(const CLI::ParseError& error, const std::string& last_word) const {
    const Entry* entry = chosen();
    if (!entry) {
      if (last_word == "--completion") return "--completion: expected bash, fish or zsh";
      const std::vector<std::string> spare = app_.remaining();
      if (spare.empty()) return no_command_text();
      return fmt::format("{}, but got '{}'", no_command_text(), spare.front());
    }
    for (const std::string& word : app_.remaining(/*recurse=*/true)) {
      if (word != "--") return explain_spare_word(*entry, word);
    }
    if (const Option* option = entry->find(last_word); option && !option->value.empty())
      return fmt::format("{}: expected {}, but got nothing", last_word, option->value);
    std::string message = error.what();
    for (const auto& [option, parsed] : entry->options) {
      const bool is_single =
          option.count == Option::Count::AtMostOnce || option.count == Option::Count::Required;
      if (is_single && !option.value.empty() && parsed->count() > 1)
        return parsed->get_name() + " may be given only once";
      if (message == CLI::ArgumentMismatch::FlagOverride(parsed->get_single_name()).what())
        return parsed->get_name() + " takes no value; give it alone, or leave it out";
    }
    if (error.get_name() != "RequiredError") return message;
    return fmt::format("{}, as in: {}", message, entry->example);
  }

  static std::string explain_spare_word(const Entry& entry, const std::string& word) {
    if (!word.starts_with('-'))
      return fmt::format("'{}' is one argument too many; the form is: {}", word, entry.example);
    const std::string name = word.substr(0, word.find('='));
    if (entry.find(name)) return fmt::format("{} must come after the command", name);
    std::vector<std::string> known;
    for (const auto& [option, parsed] : entry.options) {
      if (option.names.starts_with('-')) known.push_back(parsed->get_name());
    }
    return fmt::format("'{}' has no option {}{}", entry.app->get_name(), name, suggestion(name, known));
  }

  Usage add(std::unique_ptr<Command> command) {
    Usage usage = command->usage();
    Entry entry{
        std::move(command), app_.add_subcommand(usage.name, usage.summary), {}, usage.examples.front()};
    entry.app->group("Commands")->footer(examples_text(usage.examples));
    for (const Option& option : usage.options) {
      entry.options.emplace_back(option, declare_option(*entry.app, option));
    }
    names_.push_back(usage.name);
    usages_.push_back(usage);
    entries_.push_back(std::move(entry));
    return usage;
  }

  const Entry* chosen() const {
    for (const Entry& entry : entries_) {
      if (entry.app->parsed()) return &entry;
    }
    return nullptr;
  }

  std::string no_command_text() const { return "expected a command: " + join(names_); }

  void check_command_name(std::string_view word) const {
    if (word.starts_with('-') || std::find(names_.begin(), names_.end(), word) != names_.end()) return;
    throw UsageError(
        fmt::format("'{}' is not one of the commands {}{}", word, join(names_), suggestion(word, names_)));
  }

  CLI::App app_;
  std::vector<Entry> entries_;
  std::vector<std::string> names_;
  std::vector<Usage> usages_;
  const CLI::Option* completion_ = nullptr;
};

ExitStatus run_command_line(int argc, char** argv) {
  CommandLine command_line;
  try {
    command_line.run(argc, argv);
  } catch (const UsageError& error) {
    report_error(fmt::format("{}\nSee '{}'.", error.what(), command_line.help_command()));
    return kWrongUsage;
  }
  flush_output();
  return kDone;
}

}  // namespace
}  // namespace tercel

int main(int argc, char** argv) {
  tercel::prepare_console();
  try {
    return tercel::run_command_line(argc, argv);
  } catch (const std::bad_alloc&) {
    tercel::report_error("there is not enough memory; try a smaller batch or smaller inputs");
  } catch (const std::exception& error) {
    tercel::report_error(error.what());
  }
  return tercel::kFailed;
}
