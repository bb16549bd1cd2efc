"""Finds content that has already been added to its point of view."""

import codecs
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from django.db.models import Q

from batches.models import OpenFile

_CHUNK_BYTES = 2**20
_COUNTING = (OpenFile.Effect.ADDS, OpenFile.Effect.SUBTRACTS)


def digest_of(location: Path) -> str:
    """The same for a file that was saved again with other line ends, a byte order mark or empty last lines."""
    digest, line_ends = hashlib.sha256(), 0
    with location.open("rb") as file:
        chunk = file.read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
        while chunk:
            chunk = chunk.replace(b"\r", b"")
            if text := chunk.rstrip(b"\n"):
                digest.update(b"\n" * line_ends + text)
                line_ends = 0
            line_ends += len(chunk) - len(text)
            chunk = file.read(_CHUNK_BYTES)
    return digest.hexdigest()


class History:
    """What each point of view holds of these files' contents, as far as open batches have loaded it."""

    def __init__(self, files: Sequence[OpenFile]) -> None:
        self._held: defaultdict[tuple[str, str], dict[str, list[OpenFile]]] = defaultdict(dict)
        counting = [file for file in files if file.effect in _COUNTING and file.digest]
        standing = OpenFile.objects.filter(load__undone_at=None, target__in={file.target for file in counting})
        same = standing.filter(
            state__in=(OpenFile.State.LOADING, OpenFile.State.LOADED),
            effect__in=_COUNTING,
            digest__in={file.digest for file in counting},
        ).order_by("load", "taken_at", "pk")
        if earlier := list(same):
            resetting = Q(state=OpenFile.State.LOADED, effect=OpenFile.Effect.RESETS, load__gt=earlier[0].load_id)
            for file in sorted([*earlier, *standing.filter(resetting)], key=_turn):
                self.add(file)

    def repeated_by(self, file: OpenFile) -> OpenFile | None:
        for cell in file.cells if file.digest else ():
            if (held := self._held[file.target, cell].get(file.digest)) and held[-1].effect == file.effect:
                return held[-1]
        return None

    def add(self, file: OpenFile) -> None:
        for cell in file.cells:
            if file.effect == OpenFile.Effect.RESETS:
                self._held.pop((file.target, cell), None)
            elif file.effect:
                held = self._held[file.target, cell].setdefault(file.digest, [])
                if held and held[-1].effect != file.effect:
                    held.pop()  # subtracting takes back one adding
                else:
                    held.append(file)


def _turn(file: OpenFile) -> tuple[int, bool]:
    """In a pool, a file that resets is the first."""
    return file.load_id or 0, file.effect != OpenFile.Effect.RESETS
