"""A file's text, as UTF-8 in blocks of whole lines."""

import codecs
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

import charset_normalizer

from engine.errors import LoadError
from engine.files.content import Content

MAX_ROW_BYTES = 1 << 20
BLOCK_BYTES = 3 << 20
START_BYTES = 128 << 10
FENCE = "```"  # comes along with a table that is copied from Markdown
TOO_LONG = f"the row is longer than {MAX_ROW_BYTES >> 20} MB, the most that a load reads"
# In order of preference: text that is valid UTF-8 is hardly ever meant as anything else.
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


class BadTextError(Exception):
    """The line after the last block cannot be read. Whoever counts the lines names it."""


class TextFile:
    def __init__(self, content: Content, encoding: str | None, notes: list[str]) -> None:
        self._content, self.label, self._notes = content, content.label, notes
        self._encoding = encoding
        try:
            "a".encode(encoding or "ascii")
        except (LookupError, ValueError):
            raise LoadError(f'"{encoding}" is not an encoding. Try utf-8, utf-16 or cp1252.') from None

    def start(self) -> str:
        """Enough text to hold the titles and the header."""
        found = b""
        with suppress(BadTextError):  # it is named when the rows reach it
            for block, _ in self.blocks():
                if len(found := found + block) > START_BYTES // 2:
                    break
        return found[:START_BYTES].decode(errors="ignore")

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Each block ends with a line break, and comes with the share of the file that has been read."""
        pending = b""
        for piece, share in self._pieces():
            pending += piece
            # A CR at the very end may be half of a CR LF.
            end = max(pending.rfind(b"\n"), pending.rfind(b"\r", max(0, len(pending) - MAX_ROW_BYTES), -1)) + 1
            if end:
                yield _composed(pending[:end]), share
                pending = pending[end:]
            if len(pending) > MAX_ROW_BYTES + 1:
                raise BadTextError(TOO_LONG)
        if pending := pending.removesuffix(b"\x1a"):  # the end-of-file mark of DOS
            yield _composed(pending) + b"\n", 1.0

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        decoder, end = None, 0
        # The first is small, because previews and most looks ahead need no more.
        while raw := self._content.read(end, BLOCK_BYTES if end else min(START_BYTES, BLOCK_BYTES)):
            offset, end = end, end + len(raw)
            share = self._content.share(end)
            if not self._encoding and not raw.isascii():
                self._encoding = self._detected(offset)
            if not self._encoding:  # all of the candidates agree on ASCII
                yield raw, share
                continue
            decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
            try:
                text = decoder.decode(raw, final=not self._content.read(end, 1)).encode()
            except UnicodeDecodeError as error:
                # The sound lines before it are counted first.
                yield error.object[: error.start].decode(error.encoding, "replace").encode() + b" ", share
                raise BadTextError(self._undecodable(self._encoding)) from None
            except UnicodeError:  # such as UTF-16 without its byte order mark
                raise BadTextError(self._undecodable(self._encoding)) from None
            yield text if offset else text.removeprefix(codecs.BOM_UTF8), share

    def _detected(self, offset: int) -> str:
        sample = self._content.read(offset, BLOCK_BYTES + MAX_ROW_BYTES)
        if len(sample) == BLOCK_BYTES + MAX_ROW_BYTES and (end := max(sample.rfind(b"\n"), sample.rfind(b"\r"))) > 0:
            sample = sample[: end + end % 2]  # between two characters, in UTF-16 too
        # No threshold: a few short names with accents look like noise to the library.
        matches = charset_normalizer.from_bytes(
            sample, cp_isolation=list(ENCODINGS), threshold=math.inf, preemptive_behaviour=False, enable_fallback=False
        )
        for encoding, name in ENCODINGS.items():
            if any(encoding in match.could_be_from_charset for match in matches):
                self._notes.append(f"The encoding is {name}.")
                return encoding
        raise LoadError(f"{self.label} is not text in UTF-8, UTF-16 or Windows-1252. Set the source's encoding.")

    @staticmethod
    def _undecodable(encoding: str) -> str:
        return (
            f"the text is not {ENCODINGS.get(encoding, encoding)}. Set the source's encoding, or save the file as UTF-8"
        )


def _composed(block: bytes) -> bytes:
    """macOS may store an accent apart from its letter, which would make one member two."""
    if b"\xcc" not in block:
        return block
    return re.sub(r"\w[\u0300-\u036f]+", lambda found: unicodedata.normalize("NFC", found[0]), block.decode()).encode()
