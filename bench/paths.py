"""Where the benchmarks find the build and their data."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD_DIR = ROOT / os.environ.get("TERCEL_BUILD_DIR", "build/release")
PYTHON_DIR = BUILD_DIR / "python"
COMMAND = BUILD_DIR / "src" / "cli" / "tercel"
TESTS_DIR = ROOT / "tests"
MODELS_DIR = ROOT / "build" / "models"
# Other people's files, which the repository does not carry. What needs one is skipped without it.
SAMPLES_DIR = ROOT.parent / "shared" / "samples"
MLPERF_TINY = ("kws_int8", "resnet8_int8", "vww_int8", "ad01_int8", "streaming_wakeword_int8")
