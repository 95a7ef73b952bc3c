"""A fast, small inference engine for ONNX models."""

from tercel import _origin  # noqa: F401  The extension needs it, and the first session should not wait for it.
from tercel._core import Profile, Session, Stream, __version__, profile, report
from tercel._errors import CancelledError, Error, LimitExceededError
from tercel._jobs import compare, convert, evaluate, quantize
from tercel._jobs import compile as compile
from tercel._jobs import inspect as inspect

# Without `compile` and `inspect`, which would hide a built-in function and a standard module.
__all__ = [
    "CancelledError",
    "Error",
    "LimitExceededError",
    "Profile",
    "Session",
    "Stream",
    "__version__",
    "compare",
    "convert",
    "evaluate",
    "profile",
    "quantize",
    "report",
]
