"""Stands in for the package when TERCEL_RUNNER is set. Modules that are not here are the real ones."""

from support.paths import ROOT

__path__.append(str(ROOT / "bindings" / "python" / "tercel"))

from tercel._core import Session  # noqa: E402
from tercel._errors import Error  # noqa: E402

__all__ = ["Error", "Session"]
