#pragma once

#include <span>

#include "cli/common/command.h"

namespace tercel {

/// It comes in place of a command.
Option completion_option();

/// The script that completes `commands` in bash, fish or zsh. Throws `UsageError` for another shell.
std::string completion_script(std::string_view shell, std::span<const Usage> commands);

}  // namespace tercel
