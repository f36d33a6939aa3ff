"""Building a table's index."""

from dataclasses import dataclass

from . import _native
from ._file import Path


@dataclass(frozen=True)
class IndexReport:
    """What `build_index` has done.

    Attributes:
        path: The folder that holds the index.
        files: How many files it covers.
        added: Those among them that were new or changed, and so were read.
        unsuitable: Files that no index can hold, such as encrypted ones. Plans open them.
        unreadable: Files that could not be read. Plans try them again.
        size: Its length in bytes.
        problems: The first few things that were wrong with files or with an earlier index.
    """

    path: str
    files: int
    added: int
    unsuitable: int
    unreadable: int
    size: int
    problems: tuple[str, ...]


def build_index(path: Path, *, index: Path | None = None) -> IndexReport:
    """Builds the index of the table in the folder `path`, or brings it up to date.

    Reads and plans then need not open the files that it covers. An index that is out of date or
    damaged costs time, and never changes a result.

    Args:
        path: A local folder or an `s3://` prefix.
        index: The folder to keep it in, which reads must be given too. By default it is `_orcmeta`
            in the table, where they look by themselves.
    """
    folder, counts, problems = _native.build_index(path, True if index is None else index)
    files, added, unsuitable, unreadable, size = counts
    return IndexReport(folder, files, added, unsuitable, unreadable, size, tuple(problems))
