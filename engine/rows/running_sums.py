"""The sums of a file's rows so far, and what they were at its start and at each total."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from engine.tally import EXACT


class _Mark(NamedTuple):
    rows: int
    sums: dict[str, Decimal]


class RunningSums:
    def __init__(self, columns: Sequence[str]) -> None:
        self.rows = 0
        self._sums = dict.fromkeys(columns, Decimal(0))
        self._marks: dict[tuple[str, Decimal], list[_Mark]] = {}
        self.mark()

    def add(self, rows: int, sums: Sequence[Decimal]) -> None:
        self.rows += rows
        self._sums = {
            name: EXACT.add(so_far, more) for (name, so_far), more in zip(self._sums.items(), sums, strict=True)
        }

    def mark(self) -> None:
        self._latest = _Mark(self.rows, self._sums)
        for column_and_sum in self._sums.items():
            self._marks.setdefault(column_and_sum, []).append(self._latest)

    def rows_adding_up_to(self, stated: Mapping[str, Decimal]) -> int | None:
        """How many rows, counted back to some total or to the start, have these sums."""
        before = {name: EXACT.subtract(self._sums[name], amount) for name, amount in stated.items()}
        marks = min((self._marks.get(column_and_sum, []) for column_and_sum in before.items()), key=len)
        return next((self.rows - mark.rows for mark in marks if before.items() <= mark.sums.items()), None)

    def sums(self, column: str) -> list[Decimal]:
        """Since the last total and, if that differs, since the start."""
        return list(dict.fromkeys([EXACT.subtract(self._sums[column], self._latest.sums[column]), self._sums[column]]))
