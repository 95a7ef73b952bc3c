"""Where the tests find the build."""

import os
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = ROOT / os.environ.get("TERCEL_BUILD_DIR", "build/dev")
# The command that starts tests/arm/runner.cpp, if the tests are to go through it and not the extension.
RUNNER = shlex.split(os.environ.get("TERCEL_RUNNER", ""))
PYTHON_DIR = ROOT / "tests" / "arm" / "stand_in" if RUNNER else BUILD_DIR / "python"
COMMAND = BUILD_DIR / "src" / "cli" / "tercel"
MODELS_DIR = ROOT / "build" / "models"
# Other people's files, which the repository does not carry. What needs one is skipped without it.
SAMPLES_DIR = ROOT.parent / "shared" / "samples"
