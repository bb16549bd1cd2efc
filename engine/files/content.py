"""A file's bytes, which may first have to be unpacked."""

import gzip
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from engine.errors import LoadError, StartOverError
from engine.rows.reader import quoted

MAX_FILE_BYTES = 20 << 30
MAX_EXPANSION = 300
FREE_EXPANSION_BYTES = 64 << 20  # up to here, a file may expand by any factor
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
_CHUNK_BYTES = 1 << 20


class Content:
    """Holds one descriptor, so that a file that is replaced meanwhile stays whole. One that is edited is refused."""

    def __init__(self, file: IO[bytes], label: str) -> None:
        self.label, self._file = label, file
        self._opened_as = self._state()
        self.stored_size = self._opened_as[0]
        if self.stored_size > MAX_FILE_BYTES:
            raise LoadError(f"{label} is larger than {MAX_FILE_BYTES >> 30} GB, the most that a load reads.")

    def read(self, offset: int, count: int) -> bytes:
        raw = os.pread(self._file.fileno(), count, offset)
        self.check_unchanged()
        return raw

    def share(self, offset: int) -> float:
        """How much of the file lies before this offset."""
        return offset / self.stored_size

    def whole(self) -> IO[bytes]:
        """For a library that seeks by itself. Its user must call `check_unchanged`."""
        return self._file

    def check_unchanged(self) -> None:
        if self._state() != self._opened_as:
            raise StartOverError(f"{self.label} changed while it was being read.")

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns


class HeldContent(Content):
    """Of a small text file that has already been read."""

    def __init__(self, raw: bytes, label: str) -> None:
        self.label, self._raw, self.stored_size = label, raw, len(raw)

    def read(self, offset: int, count: int) -> bytes:
        return self._raw[offset : offset + count]


class _Unpacked(Content):
    """Unpacks into a temporary file only as far as it is read, so that a preview of a large archive stays quick."""

    def __init__(self, archive: Content, stream: IO[bytes] | gzip.GzipFile, spool: IO[bytes]) -> None:
        super().__init__(archive.whole(), archive.label)
        self._stream, self._spool = stream, spool
        self._unpacked = 0

    def read(self, offset: int, count: int) -> bytes:
        self._unpack(offset + count)
        return os.pread(self._spool.fileno(), count, offset)

    def share(self, offset: int) -> float:
        return offset / self._unpacked * self._file.tell() / self.stored_size

    def whole(self) -> IO[bytes]:
        self._unpack(MAX_FILE_BYTES + 1)
        return self._spool

    def _unpack(self, size: int) -> None:
        try:
            while self._unpacked < size and (chunk := self._stream.read(_CHUNK_BYTES)):
                self._unpacked += len(chunk)
                check_expansion(self.label, self._file.tell(), self._unpacked)
                self._spool.write(chunk)
            self._spool.flush()
        except DAMAGE as error:
            raise damaged(self.label, error) from None
        except OSError as error:
            raise LoadError(f"{self.label} cannot be unpacked in the temporary folder: {error.strerror}.") from None
        finally:
            self.check_unchanged()


@contextmanager
def content_of(path: Path, label: str) -> Iterator[Content]:
    with ExitStack() as stack:
        try:
            content = Content(stack.enter_context(path.open("rb", buffering=0)), label)
        except OSError as error:
            raise LoadError(f"{label} cannot be opened: {error.strerror}.") from None
        if stream := _packed_stream(content):
            stack.callback(stream.close)
            content = _Unpacked(content, stream, stack.enter_context(tempfile.TemporaryFile()))
            start = content.read(0, len(ZIP))
            if start.startswith(GZIP) or (start == ZIP and not is_document(open_zip(content))):
                raise LoadError(f"{label} holds another archive. Pack the file only once.")
        yield content


def check_expansion(label: str, packed: int, unpacked: int, most: int | None = None) -> None:
    most = most or MAX_FILE_BYTES
    if unpacked > most:
        raise LoadError(f"{label} unpacks to more than {most / 2**30:g} GB, the most that a load reads.")
    if unpacked > max(FREE_EXPANSION_BYTES, packed * MAX_EXPANSION):
        raise LoadError(f"{label} unpacks to more than {MAX_EXPANSION} times its size, the most that a load unpacks.")


def open_zip(content: Content) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(content.whole())
    except DAMAGE as error:
        raise damaged(content.label, error) from None
    for member in archive.infolist():
        if member.header_offset < 0:  # reading it would fail as if the disk had
            raise damaged(content.label, EOFError("some of its bytes are missing"))
        if member.flag_bits & 1:
            raise LoadError(f"{content.label} is locked with a password. Save it without one.")
        # Python cannot unpack the other methods a little at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LoadError(f"{content.label} is packed by an unusual method. Zip it with the usual one, Deflate.")
    return archive


def is_document(archive: zipfile.ZipFile) -> bool:
    """Office programs save their files as zip archives."""
    return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def damaged(label: str, error: BaseException) -> LoadError:
    cause = (str(error) or "it ends too early").splitlines()[0].rstrip(".")
    return LoadError(f"{label} is damaged or incomplete: {cause}.")


def _packed_stream(content: Content) -> IO[bytes] | gzip.GzipFile | None:
    start = content.read(0, len(ZIP))
    if start.startswith(GZIP):
        return gzip.GzipFile(fileobj=content.whole())
    if start not in (ZIP, b"PK\x05\x06") or is_document(archive := open_zip(content)):
        return None
    members = [each for each in archive.infolist() if not each.is_dir() and not _is_clutter(each.filename)]
    if len(members) != 1:
        listed = ", ".join(quoted(each.filename) for each in members[:3])
        found = f"{len(members):,} files ({listed})" if members else "no file"
        raise LoadError(f"{content.label} holds {found}, and a load reads one.")
    check_expansion(content.label, content.stored_size, members[0].file_size)
    try:
        return archive.open(members[0])
    except DAMAGE as error:
        raise damaged(content.label, error) from None


def _is_clutter(name: str) -> bool:
    return any(part.startswith(".") or part in ("__MACOSX", "Thumbs.db") for part in PurePosixPath(name).parts)
