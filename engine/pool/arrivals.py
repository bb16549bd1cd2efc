"""Takes in files one by one: their content's digest, and whether they have finished arriving."""

import fcntl
import hashlib
import os
import re
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

QUIET_SECONDS = 1.0  # for which a file must have been left alone
SMALL_BYTES = 1 << 20  # up to here, a file is held in memory
_RECENT_SECONDS = 24 * 3600  # an older file has no writer that is still to finish it


@dataclass(slots=True)
class Arrival:
    location: str
    path: str  # under the inbox, and fit to be stored
    stamp: str = ""  # differs after any write, even one that puts the file's time back
    size: int = 0
    digest: str = ""
    content: bytes | None = None  # of a small file
    is_waiting: bool = False  # it is still being written
    problem: str = ""  # why it cannot be read

    def is_unchanged(self) -> bool:
        try:
            return _stamp(Path(self.location).stat()) == self.stamp
        except OSError:
            return False


def arrivals(inbox: Path, paths: Iterable[str]) -> Iterator[Arrival]:
    doorway = Doorway(inbox)
    return map(doorway.take, paths)


class Doorway:
    def __init__(self, inbox: Path) -> None:
        self._inbox = f"{inbox}/"
        self._has_waited = False

    def take(self, path: str, known: dict[str, str] | None = None) -> Arrival:
        """`known` gives the digests of stamps. A file that has one of them is not read."""
        file = Arrival(self._inbox + path, storable(path))
        if file.path != path:
            file.problem = f"{file.path} has a name that is not UTF-8. Rename it."
            return file
        try:
            descriptor = os.open(file.location, os.O_RDONLY | os.O_NONBLOCK)
            try:
                self._read(file, descriptor, known or {})
            finally:
                os.close(descriptor)
        except OSError as error:
            file.problem = f"{file.path} cannot be opened: {error.strerror}."
        return file

    def _read(self, file: Arrival, descriptor: int, known: dict[str, str]) -> None:
        status = os.fstat(descriptor)
        file.stamp, file.size = _stamp(status), status.st_size
        if digest := known.get(file.stamp):
            file.digest = digest
            return
        age = time.time() - status.st_mtime
        if age < QUIET_SECONDS:
            self._wait(age)
        if file.size <= SMALL_BYTES:
            file.content = os.read(descriptor, file.size + 1)
            digest, file.is_waiting = hashlib.sha256(file.content).hexdigest(), len(file.content) != file.size
        else:
            with open(descriptor, "rb", buffering=0, closefd=False) as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        file.digest = digest[:32]
        if age < _RECENT_SECONDS and is_open_for_writing(descriptor):
            file.is_waiting = True
        elif age < QUIET_SECONDS or file.content is None:
            file.is_waiting |= not file.is_unchanged()

    def _wait(self, age: float) -> None:
        """A time in the future says nothing, so all such files share one wait."""
        if age >= 0 or not self._has_waited:
            time.sleep(QUIET_SECONDS - max(age, 0))
            self._has_waited = True


def storable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size:x} {status.st_mtime_ns:x} {status.st_ctime_ns:x}"


def is_open_for_writing(descriptor: int) -> bool:
    """Linux refuses a lease on such a file. It tells only the file's owner, and only of writers on this machine."""
    if sys.platform != "linux":
        return False
    try:
        # A writer that comes during the lease raises a signal. This one is ignored, and the usual one would be fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) and os.fstat(descriptor).st_dev not in _shared_devices()
    return False


@cache
def _shared_devices() -> set[int]:
    """Those of network folders, which refuse leases for other reasons too."""
    mounts = re.findall(rb"(?m)^\S+ \S+ (\d+):(\d+) .* - (?:nfs|cifs|smb)", Path("/proc/self/mountinfo").read_bytes())
    return {os.makedev(int(major), int(minor)) for major, minor in mounts}
