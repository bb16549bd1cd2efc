"""A request: what one run of one DTP did. The target database keeps it, in the transaction that moves its rows."""

from datetime import datetime
from math import ceil
from typing import Literal, NamedTuple
from uuid import UUID

from msgspec import Struct, field

from engine.requests.plan import Light
from engine.requests.selections import Selection
from engine.slices import Slice
from engine.tally import Tally, counted

KEEP_REPLACED_DAYS = 30


class Package(NamedTuple):
    number: int
    read: int
    rejected: int


class Request(Struct, kw_only=True):
    id: int
    object: UUID
    run: int
    started_at: datetime
    kind: Literal["full", "delta", "error"]
    dtp: str
    dtp_id: str
    partition: str
    source: str
    source_id: str
    source_object: UUID | None = None
    selection: Selection
    package_size: int

    tally: Tally = field(default_factory=Tally)
    waiting: int = 0  # of its rejected rows, those that are only behind another on the error stack
    rejected_by_package: dict[int, int] = {}
    checksum: str = ""  # of its rows, where a retry may need to know whether they have changed
    replaced: int = 0
    deleted: int = 0  # from a DataStore, because the source no longer has them
    kept: int = 0  # in a DataStore, though the source no longer has them
    reached: list[Slice] = []  # beyond its selection, where it has replaced corrected rows
    problem: str = ""  # why it failed; then it has no rows
    warnings: list[str] = []
    technical: Light = "green"
    overall: Light | None = None

    origin: int | None = None  # whose stacked rows it posts
    replaces: Literal["selection", "files"] | None = None  # in a cube, or a DataStore that follows deletions
    adds: bool = False  # to a DataStore's amounts, rather than overwriting them
    is_ordered: bool = False  # its source says which of two rows with one key is later
    read_to: int | None = None  # the source object's last event, or a batch of files
    can_be_continued: bool = False  # by a delta, from `read_to`
    unread_slices: list[UUID] = []  # of the source's archive, which it or what it continues has left out
    continues: list[int] = []
    waits_for: list[int] = []  # those of them that must be released first

    # Events are numbered under the object's lock, so their order is that of their commits.
    released: int | None = None
    released_at: datetime | None = None
    undone: int | None = None
    is_final: bool = False  # the rows that it replaced are no longer kept

    @property
    def place(self) -> int:
        """How new its data is. A correction is as old as the row that it corrects."""
        return self.origin or self.id

    @property
    def loaded(self) -> int:
        return 0 if self.problem else self.tally.loaded

    @property
    def is_ready(self) -> bool:
        """To be released as soon as it is loaded."""
        return self.overall == "green" and not self.waits_for

    @property
    def is_released(self) -> bool:
        return bool(self.released and not self.undone)

    @property
    def is_undone(self) -> bool:
        return bool(self.undone)

    @property
    def can_release(self) -> bool:
        return not (self.problem or self.released or self.undone)

    @property
    def can_undo(self) -> bool:
        return not (self.problem or self.undone or self.is_final)

    @property
    def status(self) -> str:
        if self.problem or self.undone:
            return "failed" if self.problem else "skipped"
        if not self.released:
            return "held"
        return "warning" if self.warnings else "succeeded"

    @property
    def message(self) -> str:
        if self.problem:
            return f"{self.problem} Request {self.id} loaded nothing."
        return " ".join([f"Request {self.id} {self._state}.", *self.warnings])

    @property
    def package_count(self) -> int:
        return ceil(self.tally.read / self.package_size)

    def packages(self, first: int = 1, most: int = 100) -> list[Package]:
        size, read = self.package_size, self.tally.read
        return [
            Package(number, min(size, read - (number - 1) * size), self.rejected_by_package.get(number, 0))
            for number in range(max(first, 1), min(first + most, self.package_count + 1))
        ]

    @property
    def _state(self) -> str:
        if self.undone:
            return "has been undone"
        if self.released and (missing := self.deleted or self.kept):
            done = "deleted" if self.deleted else "kept"
            return f"is released, and {done} {counted(missing)} that the source no longer has"
        if self.released:
            return f"is released, and replaced {counted(self.replaced)}" if self.replaced else "is released"
        if self.overall == "green":
            return f"waits for the release of request {min(self.waits_for)}, whose delta it continues"
        if self.overall == "red":
            return "is red, and invisible to reports until it is released"
        return "is invisible to reports until its overall status is set"
