"""The files in the inbox, as the console lists and stores them."""

import os
import re
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Protocol

from django.conf import settings

from connections.addresses import parse_url
from console.errors import RefusedError
from console.models import Definition
from engine.errors import LoadError
from engine.inbox import SQLITE_START, check_path, find_file, matches

MAX_UPLOAD_BYTES = 5 * 2**30
MAX_FOLDER_DEPTH = 10
_MAX_NAME_BYTES = 255
_CHUNK_BYTES = 2**20
_SHOWN_BYTES = 2**15
_PARTIAL = ".upload-"
_STALE_SECONDS = 3600

Listings = dict[Path, dict[str, str]]  # spares a job with many files from listing a folder for each


class ExistsError(RefusedError):
    """The upload would replace a file, and nobody has said that it may."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class InboxFile:
    path: str
    size: int
    changed_at: datetime

    @classmethod
    def at(cls, location: Path) -> "InboxFile":
        stat = location.stat()
        path = location.relative_to(settings.INBOX).as_posix()
        return cls(path, stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC))

    @property
    def location(self) -> Path:
        return settings.INBOX / self.path

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    def readers(self) -> list[Definition]:
        return readers_of(self.path)

    @property
    def is_database(self) -> bool:
        with suppress(OSError), self.location.open("rb") as file:
            return file.read(len(SQLITE_START)) == SQLITE_START
        return False

    def first_lines(self) -> tuple[list[str], bool]:
        """And whether more follow. A file that is not text has none."""
        with suppress(OSError), self.location.open("rb") as file:
            if b"\0" not in (start := file.read(_SHOWN_BYTES)):
                return [line.decode("utf-8-sig", "replace") for line in start.splitlines()], self.size > len(start)
        return [], False


def read_patterns() -> list[tuple[Definition, str]]:
    """The integrations and connections that read the inbox, each with its path or pattern."""
    reading_files = Definition.objects.filter(body__source__has_key="files")
    databases = Definition.objects.filter(kind="connection", body__url__startswith="sqlite:")
    return [
        *((each, each.body["source"]["files"]) for each in reading_files),
        *((each, parse_url(each.body["url"])["dbname"]) for each in databases),
    ]


def readers_of(path: str) -> list[Definition]:
    return [each for each, pattern in read_patterns() if matches(pattern, path)]


def files() -> Iterator[InboxFile]:
    for folder, folders, names in os.walk(settings.INBOX):
        folders[:] = filter(_is_listed, folders)
        for name in filter(_is_listed, names):
            location = Path(folder, name)
            try:
                if location.is_file() and (not location.is_symlink() or _is_inside(location)):
                    yield InboxFile.at(location)
            except FileNotFoundError:
                continue  # other programs also move files here


def folder_patterns(paths: Iterable[str]) -> dict[str, int]:
    """Each with its number of files, where a folder has several of one kind. Open batches read their own folders."""
    found = (re.fullmatch(r"(?!batches/)(.+/)[^/]+(\.\w+)", path) for path in paths)
    counts = Counter(f"{each[1]}*{each[2].lower()}" for each in found if each)
    return {pattern: count for pattern, count in counts.most_common() if count > 1}


def find(path: str) -> InboxFile | None:
    """The file with exactly this path: a pattern must not stand for a file that is about to be deleted."""
    try:
        found = InboxFile.at(find_file(settings.INBOX, path))
    except (LoadError, OSError):
        return None
    return found if found.path == path else None


def destination(path: str, size: int, replace: bool, listings: Listings | None = None) -> Path:
    """Where an upload would go. It refuses all that can be refused before a byte is read."""
    if size > MAX_UPLOAD_BYTES:
        raise RefusedError(
            f"An upload can be at most {MAX_UPLOAD_BYTES // 2**30} GB. Copy larger files into the inbox folder."
        )
    check_names(path)
    location: Path = settings.INBOX
    location.mkdir(parents=True, exist_ok=True)
    for part in PurePosixPath(path).parts:
        if location.is_file():
            raise RefusedError(f'"{location.name}" is a file, so it cannot be a folder.')
        location /= _as_spelled_in(location, part, {} if listings is None else listings)
    if not _is_inside(location):
        raise RefusedError(f'"{path}" goes through a link that leads out of the inbox.')
    if location.is_dir():
        raise RefusedError(f'"{path}" is a folder.')
    if location.exists() and not replace:
        raise ExistsError(f'The inbox already has "{InboxFile.at(location).path}".')
    if size > shutil.disk_usage(settings.INBOX).free:
        raise RefusedError("The disk that holds the inbox has too little free space for this file.")
    return location


def store(path: str, content: Readable, size: int, replace: bool, listings: Listings | None = None) -> None:
    with writing(destination(path, size, replace, listings), replace) as partial, partial.open("xb") as written:
        while chunk := content.read(_CHUNK_BYTES):
            written.write(chunk)
        if written.tell() != size:
            raise RefusedError("The upload was cut short, so nothing was stored.")


@contextmanager
def writing(location: Path, replace: bool) -> Iterator[Path]:
    """Gives a hidden file to write. A load sees the whole new file or the whole old one, never a part."""
    location.parent.mkdir(parents=True, exist_ok=True)
    partial = location.with_name(_PARTIAL + uuid.uuid4().hex)
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        if replace:
            partial.replace(location)
        else:
            location.hardlink_to(partial)  # unlike a rename, this fails if the name was taken meanwhile
    except FileExistsError:
        raise ExistsError(f'The inbox already has "{location.relative_to(settings.INBOX)}".') from None
    finally:
        partial.unlink(missing_ok=True)


def remove_stale_uploads() -> None:
    """An upload whose process was killed leaves its part behind. One that is under way keeps writing to it."""
    for folder, _, names in os.walk(settings.INBOX):
        for partial in (Path(folder, name) for name in names if re.fullmatch(rf"\{_PARTIAL}[0-9a-f]{{32}}", name)):
            with suppress(OSError):
                if time.time() - partial.lstat().st_mtime > _STALE_SECONDS:
                    partial.unlink()


def check_names(path: str) -> None:
    check_path(path)
    parts = PurePosixPath(path).parts
    if len(parts) > MAX_FOLDER_DEPTH + 1:
        raise RefusedError(f"Folders can be nested at most {MAX_FOLDER_DEPTH} deep.")
    for part in parts:
        if part.startswith("."):
            raise RefusedError(f'"{part}" starts with a dot, and the inbox hides such names.')
        if re.search(r"[*?\\\x00-\x1f]", part):
            raise RefusedError(f'"{part}" holds * ? \\ or a control character, which a name in the inbox cannot.')
        if len(part.encode()) > _MAX_NAME_BYTES:
            raise RefusedError(f"A file or folder name can be at most {_MAX_NAME_BYTES} bytes long.")


def _as_spelled_in(folder: Path, name: str, listings: Listings) -> str:
    """Sources ignore letter case, so two names that differ only in it would be one name to them."""
    if (folder / name).exists():
        return name
    if folder not in listings:
        listings[folder] = {entry.name.casefold(): entry.name for entry in folder.iterdir()} if folder.is_dir() else {}
    return listings[folder].setdefault(name.casefold(), name)


def _is_listed(name: str) -> bool:
    # A name that is not valid UTF-8 arrives with surrogates, and no page or definition can hold those.
    return not name.startswith(".") and not re.search("[\ud800-\udfff]", name)


def _is_inside(location: Path) -> bool:
    return location.resolve().is_relative_to(settings.INBOX.resolve())
