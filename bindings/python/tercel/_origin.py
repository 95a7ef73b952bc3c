"""What a session was made from, kept so that it can be pickled without holding its weights twice.

A small model stays in memory. A large file is held open, which outlasts its deletion or replacement.
Whatever else is large goes to a temporary file that has no name.
"""

import contextlib
import os
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tercel._errors import FileError

_MOST_BYTES_IN_MEMORY = 1 << 20
_MOST_OPEN_FILES = 4


def model_source(model: Any) -> Any:
    """Turns a ModelProto or ONNX text into bytes. Anything else stays as it is."""
    if getattr(getattr(type(model), "DESCRIPTOR", None), "name", None) == "ModelProto":
        return model.SerializeToString()
    if isinstance(model, str) and ("=>" in model or "\n" in model.strip()) and not os.path.exists(model):
        return model.encode(errors="surrogateescape")
    return model


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _stamp_at(path: str) -> tuple[int, ...] | None:
    try:
        return _stamp(os.stat(path))
    except OSError:
        return None


def _cannot_pickle(reason: str) -> FileError:
    return FileError(f"cannot pickle the session: {reason}; make a new session, or make it from bytes")


class _OpenFile:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor).atexit = False

    def read(self, start: int, end: int) -> bytes:
        """Leaves the file's position alone, since threads and forked processes share that."""
        pieces = []
        while start < end and (piece := os.pread(self.descriptor, end - start, start)):
            pieces.append(piece)
            start += len(piece)
        return b"".join(pieces)


def _read_unchanged(file: _OpenFile, path: str, before: os.stat_result) -> bytes:
    content = file.read(0, before.st_size)
    now = os.fstat(file.descriptor)
    # Only ctime shows a copy that kept size and mtime. But it also moves when the file leaves its path.
    is_touched = now.st_ctime_ns != before.st_ctime_ns and _stamp_at(path) == _stamp(now)
    if is_touched or (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
        raise _cannot_pickle(f"{path} has been changed in place since the session read it")
    return content


class Origin:
    """The extension calls `add_file` for each file of a loaded model, and then `finish`."""

    def __init__(self) -> None:
        self._readers: dict[str, Callable[[], bytes]] = {}
        self._path = ""
        self._fault = ""
        self._bytes_in_memory = 0
        self._open_files = 0
        self._spool: _OpenFile | None = None

    def add_file(self, given: bytes, content: memoryview | None, descriptor: int) -> None:
        """`content` is None for a pipe. It and `descriptor`, which may be -1, last only for this call."""
        path = os.fsdecode(given)
        if content is None:
            self._fault = f"{path} is not a regular file, and cannot be read again"
            return
        try:
            with content:
                self._readers[os.path.normpath(path)] = self._keep_file(path, content, descriptor)
        except OSError as error:
            self._fault = str(error)

    def finish(self, source: Any) -> None:
        if isinstance(source, str | os.PathLike):
            self._path = os.path.abspath(os.fsdecode(source))
        else:
            view = memoryview(source)
            self._readers[""] = self._keep(view.cast("B") if view.c_contiguous else view.tobytes())

    def content(self) -> bytes | tuple[str, dict[str, bytes]]:
        """The model. If it is several files: its own name, and each of them by its name beside that."""
        if self._fault:
            raise _cannot_pickle(self._fault)
        if len(self._readers) == 1 and self._path in self._readers:
            return self._readers[self._path]()
        folder, name = os.path.split(self._path)
        return name, {os.path.relpath(path, folder): read() for path, read in self._readers.items()}

    def _fits_in_memory(self, size: int) -> bool:
        return self._bytes_in_memory + size <= _MOST_BYTES_IN_MEMORY

    def _keep_file(self, path: str, content: memoryview, descriptor: int) -> Callable[[], bytes]:
        if descriptor < 0 or self._fits_in_memory(len(content)) or self._open_files == _MOST_OPEN_FILES:
            return self._keep(content)
        file = _OpenFile(os.dup(descriptor))
        self._open_files += 1
        return partial(_read_unchanged, file, path, os.fstat(file.descriptor))

    def _keep(self, content: bytes | memoryview) -> Callable[[], bytes]:
        if not self._fits_in_memory(len(content)):
            with contextlib.suppress(OSError):  # Without a temporary folder, there is only memory.
                return self._keep_on_disk(content)
        self._bytes_in_memory += len(content)
        return partial(bytes, bytes(content))

    def _keep_on_disk(self, content: bytes | memoryview) -> Callable[[], bytes]:
        if self._spool is None:
            import tempfile  # It takes milliseconds to import, and few sessions need it.

            with tempfile.TemporaryFile() as file:
                self._spool = _OpenFile(os.dup(file.fileno()))
        with open(self._spool.descriptor, "ab", closefd=False) as file:
            start = file.tell()
            file.write(content)
        return partial(self._spool.read, start, start + len(content))


def restore_session(
    kind: type[Any], content: bytes | tuple[str, dict[str, bytes]], options: dict[str, Any]
) -> Any:
    """Pickles name this function, so its name and parameters must stay."""
    import tempfile

    from tercel._core import Session

    # A pickle without this option is from a release that ran any opset.
    options = {"allow_newer_opset": True} | options
    session = Session.__new__(kind)
    if isinstance(content, bytes):
        Session.__init__(session, content, **options)
        return session
    name, files = content
    with tempfile.TemporaryDirectory() as folder:
        for relative, data in files.items():
            path = Path(folder, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        Session.__init__(session, Path(folder, name), **options)
    return session
