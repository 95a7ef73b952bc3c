"""Puts the package that CMake built on the import path, and holds the shared fixtures."""

import os
import sys

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # An oracle has nothing to report.
pytest.register_assert_rewrite("support")

from support.paths import PYTHON_DIR, RUNNER  # noqa: E402

if not RUNNER and not any(PYTHON_DIR.glob("tercel/_core.*so")):
    raise pytest.UsageError(
        f"{PYTHON_DIR} holds no Python extension. Build it with "
        "`cmake --preset dev && cmake --build --preset dev`, or point TERCEL_BUILD_DIR at another build."
    )
sys.path.insert(0, str(PYTHON_DIR))

from tercel import _core  # noqa: E402

if not hasattr(_core, "simd_targets"):
    raise pytest.UsageError(
        f"The extension in {PYTHON_DIR} has no test hooks. Build it again with -DTERCEL_BUILD_TESTS=ON."
    )


@pytest.fixture(params=_core.simd_targets())
def simd_target(request):
    """Runs the test once for each instruction set that this machine has."""
    _core.use_simd_target(request.param)
    yield request.param
    _core.use_simd_target(None)
