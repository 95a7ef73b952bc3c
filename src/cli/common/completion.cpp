#include "cli/common/completion.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/format.h"

namespace tercel {
namespace {

/// A named option, as a shell sees it. All positional arguments are paths.
struct CompletedOption {
  std::vector<std::string> names;
  std::string help;
  std::string value;
  /// Of a value that the help spells like "front|end".
  std::string choices;
  bool takes_path = false;
};

std::vector<CompletedOption> completed_options(const std::vector<Option>& options) {
  std::vector<CompletedOption> completed;
  for (const Option& option : options) {
    if (!option.names.starts_with('-')) continue;
    const auto mentions = [&](std::string_view word) { return option.value.find(word) != std::string::npos; };
    const bool is_choice =
        mentions("|") && std::islower(static_cast<unsigned char>(option.value.front())) != 0;
    constexpr std::string_view kPathWords[] = {"FILE", "DIR", "MODEL", "OUT", "RUN"};
    completed.push_back({.names = split_text(option.names, ','),
                         .help = option.help,
                         .value = option.value,
                         .choices = is_choice ? join(split_text(option.value, '|'), " ") : "",
                         .takes_path = std::any_of(std::begin(kPathWords), std::end(kPathWords), mentions)});
  }
  completed.push_back({.names = {"-h", "--help"}, .help = "Print this help"});
  return completed;
}

std::vector<CompletedOption> options_before_command() {
  return completed_options({{"--version", "", "Print the version"}, completion_option()});
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

/// `words` are offered along with the options. Paths are left to the shell.
std::string bash_case(std::string_view pattern, const std::vector<CompletedOption>& options,
                      std::string words) {
  std::string values;
  for (const CompletedOption& option : options) {
    words += " " + join(option.names, " ");
    if (option.value.empty()) continue;
    values +=
        fmt::format("        {}) {} ;;\n", join(option.names, "|"),
                    option.takes_path ? "return" : fmt::format("words='{}' is_value=1", option.choices));
  }
  return fmt::format("    {})\n      words='{}'\n      case $previous in\n{}      esac ;;\n", pattern, words,
                     values);
}

std::string bash_completion(std::span<const Usage> commands) {
  std::string cases;
  std::vector<std::string> names;
  for (const Usage& command : commands) {
    cases += bash_case(command.name, completed_options(command.options), "");
    names.push_back(command.name);
  }
  cases += bash_case("''|-*", options_before_command(), join(names, " "));
  return R"script(_tercel() {
  local current=$2 previous=$3 command= words= is_value=
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  # Bash splits --option=value in three.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  case $command in
)script" +
         cases + R"script(  esac
  [[ $is_value || $current == -* || ! $command ]] || return 0
  compopt +o default 2>/dev/null
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _tercel tercel
)script";
}

std::string fish_options(std::string_view condition, const std::vector<CompletedOption>& options) {
  std::string lines;
  for (const CompletedOption& option : options) {
    lines += fmt::format("complete -c tercel -n '{}'", condition);
    for (const std::string& name : option.names)
      lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (!option.value.empty())
      lines += option.takes_path ? " -r" : fmt::format(" -x -a '{}'", option.choices);
    lines += fmt::format(" -d '{}'\n", with_backslashes(option.help, "\\'"));
  }
  return lines;
}

std::string fish_completion(std::span<const Usage> commands) {
  std::string script = fish_options("__fish_use_subcommand", options_before_command());
  for (const Usage& command : commands) {
    script += fmt::format("complete -c tercel -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                          with_backslashes(command.summary, "\\'"));
    script += fish_options("__fish_seen_subcommand_from " + command.name, completed_options(command.options));
  }
  return script;
}

std::string zsh_word(std::string_view text) { return '"' + with_backslashes(text, "\\\"$`") + '"'; }

std::string zsh_options(const std::vector<CompletedOption>& options) {
  std::string specs;
  for (const CompletedOption& option : options) {
    const std::string action = option.takes_path        ? "_files"
                               : option.choices.empty() ? " "
                                                        : "(" + option.choices + ")";
    const std::string value =
        option.value.empty() ? "" : ":" + with_backslashes(option.value, ":") + ":" + action;
    for (const std::string& name : option.names) {
      specs += " \\\n    " +
               zsh_word(fmt::format("*{}{}[{}]{}", name, name.size() > 2 && !value.empty() ? "=" : "",
                                    with_backslashes(option.help, "[]"), value));
    }
  }
  return specs;
}

std::string zsh_completion(std::span<const Usage> commands) {
  std::string names;
  std::string cases;
  for (const Usage& command : commands) {
    names += "\n  " + zsh_word(command.name + ":" + command.summary);
    cases += fmt::format("  {}) _arguments '*:file:_files'{} ;;\n", command.name,
                         zsh_options(completed_options(command.options)));
  }
  return fmt::format(R"script(#compdef tercel
local -a known=({})
if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
  _describe command known
  return
elif [[ $words[2] == -* ]]; then
  _arguments{}
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)script",
                     names, zsh_options(options_before_command()), cases);
}

}  // namespace

Option completion_option() { return {"--completion", "bash|fish|zsh", "Print a shell's completion script"}; }

std::string completion_script(std::string_view shell, std::span<const Usage> commands) {
  if (shell == "bash") return bash_completion(commands);
  if (shell == "fish") return fish_completion(commands);
  if (shell == "zsh") return zsh_completion(commands);
  throw UsageError(fmt::format("--completion: expected bash, fish or zsh, but got '{}'", shell));
}

}  // namespace tercel
