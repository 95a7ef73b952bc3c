"""Each failure is both a `tercel.Error` and the built-in exception that Python code would expect."""

import errno
import os


class Error(Exception):
    """Anything that Tercel refuses or fails to do."""

    __module__ = "tercel"


class InvalidArgumentError(Error, ValueError):
    """A wrong name, element type, shape or value."""


class ArgumentTypeError(Error, TypeError):
    """An argument of the wrong Python type."""


class InvalidModelError(Error, ValueError):
    """A file or graph that breaks the rules of its format."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but not something that Tercel can do."""


class InternalError(Error, RuntimeError):
    """A fault in Tercel."""


class CancelledError(Error, RuntimeError):
    """A run that was cancelled, or that reached its time limit."""

    __module__ = "tercel"


class LimitExceededError(Error, MemoryError):
    """More memory than the budget allows, or than there is."""

    __module__ = "tercel"


class FileError(Error, OSError):
    """A file that cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    pass


class ForbiddenFileError(FileError, PermissionError):
    pass


def file_error(message: str) -> FileError:
    """The engine has one code for all file errors, but ends their messages with the system's reason."""
    for number, kind in ((errno.ENOENT, MissingFileError), (errno.EACCES, ForbiddenFileError)):
        if message.endswith(os.strerror(number)):
            error = kind(message)
            error.errno = number
            return error
    return FileError(message)
