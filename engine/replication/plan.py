"""What a replication is to do, without reference to any definition."""

from uuid import UUID, uuid5

from msgspec import Struct

from engine.cuts import PIECE, range_cuts
from engine.slices import EVERYTHING, And, Slice
from engine.sources import Database

MAX_RANGES = 64


def named_ranges(column: str | None, bounds: tuple[str, ...]) -> dict[str, Slice]:
    if not column:
        return {"All rows": EVERYTHING}
    return {name.removeprefix(PIECE): rows for name, rows in range_cuts(column, bounds).pieces.items()}


class ReplicationPlan(Struct, frozen=True, kw_only=True):
    key: UUID
    source: Database
    source_table: str
    target: Database
    target_table: str
    initial: Slice = EVERYTHING  # the rows of the initial load
    following: Slice = EVERYTHING  # the rows whose changes are replicated
    range_column: str | None = None
    bounds: tuple[str, ...] = ()
    deletes_other_rows: bool = False

    @property
    def ranges(self) -> dict[str, Slice]:
        """By name, in order. A range's number is its place here, from 1."""
        return named_ranges(self.range_column, self.bounds)

    @property
    def admitted(self) -> Slice:
        """The rows that both filters admit, which the target is certain to hold."""
        return self.initial if self.initial == self.following else And((self.initial, self.following))

    @property
    def capture(self) -> UUID:
        """Names its objects in the source. Another source gets other names, so the old ones can be removed safely."""
        return uuid5(self.key, f"{self.source.place} {self.source.address.get('user')} {self.source_table}")
