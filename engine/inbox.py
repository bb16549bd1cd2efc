"""Finds files under the inbox, and nowhere else."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from engine.errors import LoadError

SQLITE_START = b"SQLite format 3\0"


def check_path(path: str) -> None:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts or "\0" in path:
        raise LoadError(f'"{path}" is not a path inside the inbox.')


def find_file(inbox: Path, path: str) -> Path:
    """The one file that a path or pattern means, whatever its letter case."""
    if not (found := find_files(inbox, path)):
        raise LoadError(f'The inbox has no file "{path}".')
    if len(found) > 1:
        listed = ", ".join(str(entry.relative_to(inbox)) for entry in found[:3])
        raise LoadError(f'"{path}" matches {len(found)} files in the inbox ({listed}), and a load reads one.')
    return found[0]


def find_files(inbox: Path, path: str) -> list[Path]:
    check_path(path)
    found = [inbox]
    for part in PurePosixPath(path).parts:
        found = [entry for folder in found if folder.is_dir() for entry in _matching(folder, part)]
    found = sorted(entry for entry in found if entry.is_file())
    for entry in found:
        if not entry.resolve().is_relative_to(inbox.resolve()):
            raise LoadError(f'"{entry.relative_to(inbox)}" is a link that leads out of the inbox.')
    return found


def matches(pattern: str, path: str) -> bool:
    """Whether a source's path or pattern can mean this file."""
    wanted, parts = PurePosixPath(pattern).parts, PurePosixPath(path).parts
    return len(wanted) == len(parts) and all(map(_fits, parts, wanted))


def _matching(folder: Path, part: str) -> list[Path]:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    exact = [entry for entry in entries if entry.name == part]
    return exact or [entry for entry in entries if _fits(entry.name, part)]


def _fits(name: str, part: str) -> bool:
    # Brackets are common in file names, so only * and ? are wildcards.
    return fnmatchcase(name.casefold(), part.casefold().replace("[", "[[]"))
