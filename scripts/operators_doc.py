"""Rewrites the lists in docs/operators.md from the registry. With --check, only checks them."""

import sys
import textwrap
from itertools import groupby
from pathlib import Path

import onnx.defs

from tercel import _core

PAGE = Path(__file__).parent.parent / "docs" / "operators.md"
MARKER = "<!-- Generated from here on by `make docs`. -->\n"


def paragraph(text: str) -> str:
    return textwrap.fill(text, width=120, break_on_hyphens=False)


def lists() -> str:
    standard = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}
    operators = _core.operators()  # type: ignore[attr-defined]  # A test hook.
    blocks = []
    for (domain, newest), rows in groupby(operators, key=lambda row: row[:2]):
        names = [name if since == 1 else f"{name}&nbsp;({since})" for _, _, name, since in rows]
        blocks += [
            f"## {domain or 'ai.onnx'}, up to opset {newest}",
            paragraph(f"{len(names)} operators: {', '.join(names)}."),
        ]
    missing = sorted(standard - {(domain, name) for domain, _, name, _ in operators})
    names = [f"{domain}.{name}".lstrip(".") for domain, name in missing]
    blocks += ["## Not supported", paragraph(f"Of the operators in the `onnx` package: {', '.join(names)}.")]
    return "\n\n".join(blocks)


def main() -> int:
    current = PAGE.read_text()
    wanted = f"{current[: current.index(MARKER)]}{MARKER}\n{lists()}\n"
    if "--check" not in sys.argv:
        PAGE.write_text(wanted)
    elif current != wanted:
        print("docs/operators.md is out of date; run `make docs`", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
