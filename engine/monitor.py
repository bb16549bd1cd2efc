"""How the engine tells whoever runs it what is happening."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from engine.splitting import Child


class Monitor(Protocol):
    def log(self, text: str) -> None: ...

    def waiting(self, reason: str) -> None:
        """An empty reason means that the wait is over."""

    def progress(self, rows: int, expected: int | None = None) -> None:
        """Gets the rows that this attempt has read so far. Raises if the attempt should stop."""

    def staged(self, children: Sequence[Child]) -> None: ...

    def failed(self, problems: Mapping[str, str]) -> None:
        """Gets a message for the name of each child at fault."""
