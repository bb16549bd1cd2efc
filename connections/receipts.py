"""What a job was about to do to the inbox, so that its next attempt can tell its own work from that of others."""

import time
from contextlib import suppress
from hashlib import sha256

import msgspec
from django.conf import settings

_KEEP_SECONDS = 30 * 24 * 3600


class Receipt:
    def __init__(self, *names: object) -> None:
        self._file = settings.INBOX / ".receipts" / sha256(repr(names).encode()).hexdigest()

    def read(self) -> list[str]:
        return msgspec.json.decode(self._file.read_bytes(), type=list[str]) if self._file.exists() else []

    def write(self, lines: list[str]) -> None:
        self._file.parent.mkdir(exist_ok=True)
        for other in self._file.parent.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _KEEP_SECONDS:
                    other.unlink()
        partial = self._file.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(lines))
        partial.replace(self._file)
