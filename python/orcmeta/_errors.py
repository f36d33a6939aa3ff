"""The package's exceptions, and which of them or of Python's own a failure of the library is."""

import errno
import re


class Error(Exception):
    """The base of this package's own exceptions.

    A path that is missing or forbidden raises Python's `FileNotFoundError` or `PermissionError`.
    """

    __module__ = "orcmeta"


class QueryError(Error, ValueError):
    """A filter cannot be understood, or a column is not there or does not fit."""

    __module__ = "orcmeta"


class FormatError(Error, OSError):
    """A file is damaged, cut short or not an ORC file."""

    __module__ = "orcmeta"


class ChangedError(Error, OSError):
    """A file was modified, replaced or removed while it was being used. Reading again is safe."""

    __module__ = "orcmeta"


class UnsupportedError(Error, NotImplementedError):
    """A path or a file is of a kind that cannot be read, or is past one of the library's limits."""

    __module__ = "orcmeta"


_BY_STATUS: dict[str, type[Exception]] = {
    **dict.fromkeys(["Query", "InvalidArgument", "Ambiguous"], QueryError),
    **dict.fromkeys(["Empty", "NotOrc", "Truncated", "Corrupt", "BadOffset"], FormatError),
    **dict.fromkeys(["Unsupported", "LimitExceeded"], UnsupportedError),
    "Changed": ChangedError,
    "Io": OSError,
    "OutOfMemory": MemoryError,
}
_CODES = {"NotFound": errno.ENOENT, "Denied": errno.EACCES}


def of_status(status: str, message: str, reason: str, path: str | None) -> Exception:
    """The exception for a failure. Its `message` is its `path` followed by its `reason`."""
    # Rust ends the text of a failed system call with its number, by which OSError picks a subclass.
    call = re.fullmatch(r"(.*) \(os error (\d+)\)", reason, re.DOTALL)
    if call and status in ("Io", "NotFound", "Denied"):
        return OSError(int(call[2]), call[1], path)
    if status in _CODES:
        return OSError(_CODES[status], reason, path)
    return _BY_STATUS.get(status, Error)(message)
