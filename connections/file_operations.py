"""Copies, moves and unzips files within the inbox. A file that is already in its place counts as done."""

import filecmp
import shutil
import stat
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from django.conf import settings

from connections import inbox
from console.errors import RefusedError
from engine.inbox import check_path

MAX_FILES = 10_000
MAX_UNZIPPED_BYTES = 5 * 2**30
MAX_EXPANSION = 200  # times an archive's size, once it holds more than the following
_ALWAYS_UNZIPPED_BYTES = 100 * 2**20
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Transfer:
    source: Path
    destination: Path
    size: int
    entry: ZipInfo | None = None  # of the source, which then is an archive
    is_there: bool = False


@dataclass
class Planner:
    """Refuses all that can be refused before anything changes."""

    folder: str
    overwrite: bool
    transfers: dict[Path, Transfer] = field(default_factory=dict)
    _unzipped_bytes: int = 0
    _listings: inbox.Listings = field(default_factory=dict)

    def add_file(self, source: Path, name: str) -> None:
        size = source.stat().st_size
        self._add(source, name, size, None, lambda there: filecmp.cmp(source, there, shallow=False))

    def add_archive(self, source: Path) -> None:
        with _archive(source) as archive:
            entries = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
            size = sum(each.file_size for each in entries)
            self._unzipped_bytes += size
            if self._unzipped_bytes > MAX_UNZIPPED_BYTES:
                raise RefusedError(
                    f'With "{source.name}", the job would unzip more than {MAX_UNZIPPED_BYTES >> 30} GB.'
                )
            if size > max(_ALWAYS_UNZIPPED_BYTES, MAX_EXPANSION * source.stat().st_size):
                raise RefusedError(f'"{source.name}" would grow to more than {MAX_EXPANSION} times its size.')
            for entry in entries:
                self._add_entry(source, archive, entry)

    def _add_entry(self, source: Path, archive: ZipFile, entry: ZipInfo) -> None:
        name = entry.filename.replace("\\", "/")
        check_path(name)
        if any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts):
            return
        if entry.flag_bits & 1 or stat.S_ISLNK(entry.external_attr >> 16):
            what = "has a password" if entry.flag_bits & 1 else "is a link"
            raise RefusedError(f'"{name}" in "{source.name}" {what}, so it cannot be unzipped.')

        def is_same(there: Path) -> bool:
            with archive.open(entry) as packed, there.open("rb") as other:
                return all(other.read(len(chunk)) == chunk for chunk in iter(lambda: packed.read(_CHUNK_BYTES), b""))

        self._add(source, name, entry.file_size, entry, is_same)

    def _add(self, source: Path, name: str, size: int, entry: ZipInfo | None, is_same: Callable[[Path], bool]) -> None:
        if len(self.transfers) == MAX_FILES:
            raise RefusedError(f"One job handles at most {MAX_FILES:,} files.")
        path = str(PurePosixPath(self.folder, name))
        there = inbox.destination(path, 0, replace=True, listings=self._listings)
        if there.resolve() == source.resolve():
            raise RefusedError(f'"{path}" would take its own place. Choose another folder or name.')
        if there in self.transfers:
            raise RefusedError(f'Two of the files would both become "{path}".')
        is_there = there.exists() and there.stat().st_size == size and is_same(there)
        if there.exists() and not (is_there or self.overwrite):
            raise RefusedError(f'The inbox already has a different "{path}", and this job may not overwrite files.')
        self.transfers[there] = Transfer(source, there, size, entry, is_there)

    def planned(self) -> list[Transfer]:
        sources = {each.source.resolve() for each in self.transfers.values()}
        for there in self.transfers:
            if there.resolve() in sources:
                raise RefusedError(f'"{there.name}" is one of the files that the job reads, and would be overwritten.')
            if clash := next((folder for folder in there.parents if folder in self.transfers), None):
                raise RefusedError(f'"{clash.name}" would be both a file and a folder.')
        return list(self.transfers.values())


def copy(transfers: Sequence[Transfer], overwrite: bool, go_on: Callable[[], None]) -> None:
    """No file appears until all have been written. `go_on` raises if the work should stop."""
    due = [each for each in transfers if not each.is_there]
    if sum(each.size for each in due) > shutil.disk_usage(settings.INBOX).free:
        raise RefusedError("The disk that holds the inbox has too little free space for these files.")
    with ExitStack() as written:
        partials = {each.destination: written.enter_context(inbox.writing(each.destination, overwrite)) for each in due}
        for source, entries in groupby((each for each in due if each.entry), lambda each: each.source):
            with _archive(source) as archive:
                for each in entries:
                    go_on()
                    assert each.entry
                    with archive.open(each.entry) as packed, partials[each.destination].open("xb") as file:
                        shutil.copyfileobj(packed, file, _CHUNK_BYTES)
        for each in due:
            if not each.entry:
                go_on()
                shutil.copyfile(each.source, partials[each.destination])
        go_on()


def move(transfers: Sequence[Transfer], overwrite: bool, go_on: Callable[[], None]) -> None:
    """A file leaves its old place only once it is in the new one."""
    for each in transfers:
        go_on()
        if not each.is_there:
            with inbox.writing(each.destination, overwrite) as partial:
                if each.source.stat().st_dev == partial.parent.stat().st_dev:
                    partial.hardlink_to(each.source.resolve())
                else:
                    shutil.copy2(each.source, partial)
    for each in transfers:
        each.source.unlink()


@contextmanager
def _archive(source: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(source) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise RefusedError(f'"{source.name}" cannot be unzipped: {error}.') from None
