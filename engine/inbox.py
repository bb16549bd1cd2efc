"""Finds files under the inbox, and nowhere else."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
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
        raise LoadError(
            f'"{path}" matches {len(found)} files in the inbox ({listed}), and this load reads one. Files are pooled '
            "only from a pattern, into a table, and when all of the load is published at once."
        )
    return found[0]


def find_files(inbox: Path, path: str) -> list[Path]:
    return sorted(inbox / each for each in find_paths(inbox, path))


def find_paths(inbox: Path, path: str) -> Iterator[str]:
    """Under the inbox, in no order."""
    check_path(path)
    return _walk(inbox, "", PurePosixPath(path).parts, is_linked=False)


def is_pattern(path: str) -> bool:
    return "*" in path or "?" in path


def matches(pattern: str, path: str) -> bool:
    """Whether a source's path or pattern can mean this file."""
    wanted, parts = PurePosixPath(pattern).parts, PurePosixPath(path).parts
    return len(wanted) == len(parts) and all(map(_fits, parts, wanted))


def _walk(inbox: Path, folder: str, parts: Sequence[str], is_linked: bool) -> Iterator[str]:
    part, *deeper = parts
    for name, is_link in _matching(inbox / folder, part, are_folders=bool(deeper)):
        path = folder + name
        if deeper:
            yield from _walk(inbox, f"{path}/", deeper, is_linked or is_link)
        elif (is_linked or is_link) and not (inbox / path).resolve().is_relative_to(inbox.resolve()):
            raise LoadError(f'"{path}" is a link that leads out of the inbox.')
        else:
            yield path


def _matching(folder: Path, part: str, are_folders: bool) -> list[tuple[str, bool]]:
    """Each name, and whether it is a link."""
    if not folder.is_dir():
        return []
    exact = folder / part
    if not part.startswith(".") and (os.path.isdir if are_folders else os.path.isfile)(exact):
        return [(part, exact.is_symlink())]
    fits = _wildcards(part).match
    with os.scandir(folder) as entries:
        return [
            (entry.name, entry.is_symlink())
            for entry in entries
            if fits(entry.name.casefold())
            and not entry.name.startswith((".", "~$"))  # Excel keeps the latter beside an open workbook
            and (entry.is_dir() if are_folders else entry.is_file())
        ]


def _fits(name: str, part: str) -> bool:
    return bool(_wildcards(part).match(name.casefold()))


def _wildcards(part: str) -> re.Pattern[str]:
    # Brackets are common in file names, so only * and ? are wildcards.
    return re.compile(translate(part.casefold().replace("[", "[[]")))
