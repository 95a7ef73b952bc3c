"""Where the tests find the build."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIR = ROOT / os.environ.get("TERCEL_BUILD_DIR", "build/dev")
PYTHON_DIR = BUILD_DIR / "python"
COMMAND = BUILD_DIR / "src" / "cli" / "tercel"
MODELS_DIR = ROOT / "build" / "models"
SAMPLES_DIR = ROOT.parent / "shared" / "samples"
