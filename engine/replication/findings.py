"""What a comparison of source and target has found."""

from typing import Literal

from msgspec import Struct

from engine.tally import counted

Kind = Literal["missing", "changed", "extra"]  # said of the target


class Checksum(Struct, frozen=True):
    """Of a set of rows, in any order."""

    rows: int = 0
    total: int = 0

    def __add__(self, other: "Checksum") -> "Checksum":
        return Checksum(self.rows + other.rows, (self.total + other.total) % 2**60)

    def __str__(self) -> str:
        return f"{self.total:015x}"


class RangeFindings(Struct, frozen=True):
    name: str
    source: Checksum
    target: Checksum
    differences: int  # a row that the two have in different ranges counts in both


class ShownRow(Struct, frozen=True):
    """Its values are cut short, and absent on the side that lacks the row."""

    kind: Kind
    range_number: int
    source: list[str | None]
    target: list[str | None]
    differing: list[int]  # places among the columns


class Findings(Struct, frozen=True):
    ranges: list[RangeFindings]
    counts: dict[Kind, int]
    logged: int  # rows that differ only because their change is still in the log
    columns: list[str]
    shown: list[ShownRow]

    @property
    def differences(self) -> int:
        return sum(self.counts.values())

    def __str__(self) -> str:
        compared = counted(sum(each.source.rows for each in self.ranges))
        if not self.differences:
            return f"Compared {compared}, and found no difference."
        words: dict[Kind, str] = {"missing": "missing", "changed": "different", "extra": "extra"}
        found = ", ".join(f"{self.counts[kind]:,} {what}" for kind, what in words.items() if self.counts.get(kind))
        return f"Compared {compared}. The target differs in {counted(self.differences)}: {found}."
