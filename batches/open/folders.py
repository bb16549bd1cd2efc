"""The folder in which an open batch's files are dropped."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.db import connection

from batches.spec import Batch
from connections import inbox
from engine.errors import LoadError
from engine.pool.arrivals import QUIET_SECONDS, is_open_for_writing

# What programs leave beside a file, or call it until it is complete.
_CLUTTER_STARTS = (".", "~$")
_CLUTTER_ENDS = (".part", ".partial", ".filepart", ".crdownload", ".tmp", "thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Dropped:
    location: Path
    size: int
    written_ns: int
    arrived_ns: int  # unlike the time of writing, it is not kept by a move or a copy

    @property
    def name(self) -> str:
        return os.fsencode(self.location.name).decode(errors="replace")

    @property
    def arrived_at(self) -> datetime:
        return datetime.fromtimestamp(self.arrived_ns / 1e9, UTC)

    @property
    def is_fresh(self) -> bool:
        return time.time() - self.written_ns / 1e9 < QUIET_SECONDS

    @property
    def is_open(self) -> bool:
        with suppress(OSError), self.location.open("rb", buffering=0) as file:
            return is_open_for_writing(file.fileno())
        return False


@dataclass(frozen=True)
class Folder:
    path: str  # in the inbox, as the batch spells it

    @classmethod
    def of(cls, batch: Batch) -> "Folder":
        return cls(batch.folder)

    @property
    def key(self) -> str:
        return self.path.casefold()

    @property
    def location(self) -> Path:
        return inbox.destination(f"{self.path}/any file", 0, replace=True).parent

    def create(self) -> None:
        """So that there is somewhere to drop the first file."""
        with suppress(OSError):
            self.location.mkdir(parents=True, exist_ok=True)

    def dropped(self) -> list[Dropped]:
        found = []
        try:
            with suppress(FileNotFoundError), os.scandir(self.location) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):  # other programs also move files here
                        if not (_is_clutter(entry.name) or entry.is_dir()) and (entry.is_file() or entry.is_symlink()):
                            stat = entry.stat(follow_symlinks=False)
                            found.append(Dropped(Path(entry), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        except OSError as error:
            raise LoadError(f'The folder "{self.path}" cannot be read: {error.strerror}.') from None
        return found

    def settled(self) -> tuple[list[Dropped], list[Dropped]]:
        """The files that are complete, and those that are still being written. It may take a moment to tell."""
        before = after = self.dropped()
        if any(each.is_fresh for each in before):
            time.sleep(QUIET_SECONDS)
            after = self.dropped()
        complete = {each for each in set(before) & set(after) if not each.is_open}
        return list(complete), [each for each in after if each not in complete]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held to change or move the files that were taken from it."""
        with holding(f"splitdeck open batch {self.key}"):
            yield


@contextmanager
def holding(name: str) -> Iterator[None]:
    """A lock that spans transactions, and ends with its process."""
    with connection.cursor() as cursor:
        cursor.execute("select pg_advisory_lock(hashtextextended(%s, 0))", [name])
        try:
            yield
        finally:
            cursor.execute("select pg_advisory_unlock(hashtextextended(%s, 0))", [name])


def in_inbox(location: Path) -> str:
    return location.relative_to(settings.INBOX).as_posix()


def _is_clutter(name: str) -> bool:
    return name.startswith(_CLUTTER_STARTS) or name.lower().endswith(_CLUTTER_ENDS)
