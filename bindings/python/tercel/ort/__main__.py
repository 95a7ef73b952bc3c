"""Runs a script, or a module after -m, for which `import onnxruntime` gives Tercel's stand-in."""

import runpy
import sys
from pathlib import Path

from tercel.ort import install


def main() -> None:
    is_module = sys.argv[1:2] == ["-m"]
    arguments = sys.argv[2 if is_module else 1 :]
    if not arguments or arguments[0].startswith("-"):
        sys.exit("usage: python -m tercel.ort (SCRIPT | -m MODULE) [ARGUMENT...]")
    install()
    sys.argv = arguments
    if is_module:
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    elif Path(arguments[0]).exists():
        sys.path[0] = str(Path(arguments[0]).resolve().parent)
        runpy.run_path(arguments[0], run_name="__main__")
    else:
        sys.exit(f"error: there is no script {arguments[0]}")


if __name__ == "__main__":
    main()
