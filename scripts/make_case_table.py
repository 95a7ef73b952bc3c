"""Prints src/base/case_table.h from the Unicode database of the Python that runs it."""

import sys
import unicodedata
from collections.abc import Callable


def simple_upper(letter: str) -> str:
    """Where the full upper case, which Python gives, is several letters, the simple one is the title case."""
    return next(mapped for mapped in (letter.upper(), letter.title(), letter) if len(mapped) == 1)


def simple_lower(letter: str) -> str:
    return letter.lower()[0]


def print_runs(name: str, mapping: Callable[[str], str]) -> None:
    runs: list[list[int]] = []
    for code in range(sys.maxunicode + 1):
        shift = ord(mapping(chr(code))) - code
        if shift == 0:
            continue
        if runs:
            first, last, step, last_shift = runs[-1]
            if shift == last_shift and code - last in ((1, 2) if first == last else (step,)):
                runs[-1] = [first, code, code - last, shift]
                continue
        runs.append([code, code, 1, shift])
    entries = ", ".join(f"{{0x{first:X}, 0x{last:X}, {step}, {shift}}}" for first, last, step, shift in runs)
    print(f"inline constexpr std::array<CaseRun, {len(runs)}> {name}{{{{{entries}}}}};\n")


def main() -> None:
    print(f"// Made by scripts/make_case_table.py from Unicode {unicodedata.unidata_version}.")
    print("#pragma once\n\n#include <array>\n\nnamespace tercel {\n")
    print("/// Every `step`th character from `first` to `last` has its other case `shift` further on.")
    print("struct CaseRun { char32_t first; char32_t last; unsigned step; int shift; };\n")
    print_runs("kUpperCaseRuns", simple_upper)
    print_runs("kLowerCaseRuns", simple_lower)
    print("}  // namespace tercel")


if __name__ == "__main__":
    main()
