"""A fast, small inference engine for ONNX models."""

from tercel._core import Profile, Session, __version__, profile, report
from tercel._errors import Error

__all__ = ["Error", "Profile", "Session", "__version__", "profile", "report"]
