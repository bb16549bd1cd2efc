"""A file's text, as UTF-8 in blocks of whole lines."""

import codecs
import os
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer

from engine.errors import LoadError, StartOverError

MAX_FILE_BYTES = 20 << 30
MAX_ROW_BYTES = 1 << 20
BLOCK_BYTES = 2 << 20
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


class BadTextError(Exception):
    """The line after the last block cannot be read. Whoever counts the lines names it."""


class TextFile:
    """Reads through one descriptor, so a file that is replaced meanwhile stays whole, and notices one that is edited."""

    def __init__(self, file: BinaryIO, label: str, encoding: str | None, notes: list[str]) -> None:
        self._descriptor, self._label, self._notes = file.fileno(), label, notes
        self._opened_as = self._state()
        self.size = self._opened_as[0]
        if self.size > MAX_FILE_BYTES:
            raise LoadError(f"{label} is larger than {MAX_FILE_BYTES >> 30} GB, the most that a load reads.")
        try:
            "".join(codecs.iterdecode([], encoding)) if encoding else None
            self._encoding = encoding and codecs.lookup(encoding).name
        except LookupError:
            raise LoadError(f'"{encoding}" is not an encoding. Try utf-8, utf-16 or cp1252.') from None

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Each block ends with a line break, and comes with the share of the file that has been read."""
        pending = b""
        for piece, share in self._pieces():
            pending += piece
            # A CR at the very end may be half of a CR LF.
            end = max(pending.rfind(b"\n"), pending.rfind(b"\r", max(0, len(pending) - MAX_ROW_BYTES), -1)) + 1
            if end:
                yield pending[:end], share
                pending = pending[end:]
            if len(pending) > MAX_ROW_BYTES + 1:
                raise BadTextError(f"the row is longer than {MAX_ROW_BYTES >> 20} MB, the most that a load reads")
        if pending := pending.removesuffix(b"\x1a"):  # the end-of-file mark of DOS
            yield pending + b"\n", 1.0

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        decoder = None
        for offset in range(0, self.size, BLOCK_BYTES):
            raw = self._read(offset, BLOCK_BYTES)
            share = (offset + len(raw)) / self.size
            if not self._encoding and not raw.isascii():
                self._encoding = self._detected(offset)
            if not self._encoding:  # all of the candidates agree on ASCII
                yield raw, share
                continue
            decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
            try:
                text = decoder.decode(raw, final=share == 1)
            except UnicodeDecodeError as error:
                yield error.object[: error.start].decode(error.encoding, "replace").encode() + b" ", share
                raise BadTextError(f"the text is not {self._encoding}. Set the source's encoding") from None
            yield (text if offset else text.removeprefix("\ufeff")).encode(), share

    def _detected(self, offset: int) -> str:
        sample = self._read(offset, BLOCK_BYTES + MAX_ROW_BYTES)
        found = charset_normalizer.from_bytes(sample, cp_isolation=list(ENCODINGS), threshold=100).best()
        if not found:
            raise LoadError(f"{self._label} is not text in UTF-8, UTF-16 or Windows-1252. Set the source's encoding.")
        self._notes.append(f"The encoding is {ENCODINGS[found.encoding]}.")
        return found.encoding

    def _read(self, offset: int, count: int) -> bytes:
        raw = os.pread(self._descriptor, count, offset)
        if self._state() != self._opened_as:
            raise StartOverError(f"{self._label} changed while it was being read.")
        return raw

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns
