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


def report(monitor: Monitor, children: Sequence[Child]) -> None:
    """Of children whose rows have been read."""
    if sound := [child for child in children if not child.tally.problem]:
        monitor.staged(sound)
    if problems := {child.name: child.tally.problem for child in children if child.tally.problem}:
        monitor.failed(problems)
