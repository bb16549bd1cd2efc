"""What a publish did to the target. It is stored with the marker, so that recovery can still tell."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct, field

from engine.tally import Tally


class FileCounts(Struct, frozen=True):
    """What became of a pool's files."""

    loaded: int = 0
    rejected: int = 0
    skipped: int = 0  # those that were loaded before, and those that wait for a later run
    waiting: int = 0
    reasons: dict[str, str] = field(default_factory=dict)  # by path: the first rejected ones, or all those of a list
    has_ledger: bool = False
    without_rows: tuple[str, ...] = ()  # those of a list that were loaded, and had no valid row

    @property
    def unchanged(self) -> int:
        return self.skipped - self.waiting

    def __str__(self) -> str:
        counts = {"rejected": self.rejected, "skipped": self.unchanged, "waiting": self.waiting}
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"Files: {self.loaded:,} loaded{others}."


class ChildOutcome(Struct, frozen=True):
    """Of a child that ends by itself, whatever becomes of the others."""

    id: str
    name: str
    status: str
    message: str
    tally: Tally
    requests: tuple[int, ...] = ()  # that it has made, in this and earlier tries


def all_files(counts: Sequence[FileCounts]) -> FileCounts:
    loaded, rejected = sum(it.loaded for it in counts), sum(it.rejected for it in counts)
    return FileCounts(loaded, rejected, sum(it.skipped for it in counts), sum(it.waiting for it in counts))


class Outcome(Struct, frozen=True):
    rows: int = 0  # before equal keys are summed
    sent: int | None = None  # to the target, if not those rows: Standard mode may send kept ones too, or none
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    cleared: int = 0
    taken_back: int = 0  # rows that an earlier attempt had published as a part
    created: bool = False
    # The amounts as the target database summed them. Empty where rows were copied unchanged, without staging.
    totals: dict[str, Decimal] = field(default_factory=dict)
    summary: str = ""  # from a job that is not a load, in place of the counts
    variables: dict[str, str] = field(default_factory=dict)  # that the job has set for the rest of the run
    passed_checks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # such as from a check that does not stop the load
    notes: tuple[str, ...] = ()  # worth saying, but no warning
    files: FileCounts | None = None
    # By child, where publishing has turned files away after their rows were staged.
    tallies: dict[str, Tally] = field(default_factory=dict)
    children: tuple[ChildOutcome, ...] = ()

    @property
    def folded(self) -> int:
        """Rows that went into another with the same key."""
        return (self.rows if self.sent is None else self.sent) - self.inserted - self.updated - self.unchanged

    def __str__(self) -> str:
        return " ".join([*([str(self.files)] if self.files else []), self._rows_in_words(), *self.notes])

    def _rows_in_words(self) -> str:
        if self.summary:
            return self.summary
        counts = {
            "cleared": self.cleared,
            "inserted": self.inserted,
            "updated": self.updated,
            "unchanged": self.unchanged,
            "combined with a row of the same key": self.folded,
            "taken back, as the source no longer has them": self.taken_back,
        }
        done = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        if not done:
            return "There were no rows to send, so the target is as it was."
        return f"Created the table. Rows: {done}." if self.created else f"Rows: {done}."
