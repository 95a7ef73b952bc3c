// Text and numbers as people read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "tercel/tensor.h"

namespace tercel {

/// `text` with "\x1b" and the like for what is not UTF-8, and for control characters other than those `kept`.
std::string printable(std::string_view text, std::string_view kept = "");

/// The columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Printable text cut to `width` columns. The middle goes, because long names differ at their ends.
std::string shortened(std::string_view text, std::size_t width);

std::vector<std::string> split_text(std::string_view text, char separator);

/// "1,234,567"
std::string grouped_number(std::int64_t number);
/// A relative error: "1.25%", "3.1e-07"
std::string error_text(double error);
/// "float[1, 10]"
std::string layout_text(const Tensor& tensor);

}  // namespace tercel
