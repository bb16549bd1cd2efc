"""Some DTPs of one object, as a run freezes them."""

from typing import Literal

from msgspec import Struct

from engine.partitioned.plan import ObjectPlan
from engine.plan import LoadPlan
from engine.slices import Slice

Extraction = Literal["full", "delta"]
ReadFrom = Literal["active_with_archive", "active_without_archive", "archive", "change_log", "cube_tables"]
ErrorHandling = Literal["switched_off", "no_update", "valid_no_reporting", "valid_reporting"]
Light = Literal["green", "red"]


class DtpSource(Struct, frozen=True):
    id: str  # says what is read, however it is named, filtered or transformed
    name: str
    plan: LoadPlan
    object: ObjectPlan | None = None
    continues: str = ""  # the name of a former source, whose rows it replaces
    is_new: bool = False  # it continues none
    warnings: tuple[str, ...] = ()  # for each request that reads it; found at its turn


class DtpPlan(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    partition: str
    criteria: Slice  # in the object's columns
    source: str  # a key of the transfer's sources
    own_filter: Slice  # in the source's columns
    generated_filter: Slice  # likewise
    is_automatic: bool  # otherwise it also reads rows of other partitions, and ignores them
    # Partitions that no DTP loads from its source. A row whose partition cannot be told would otherwise vanish there.
    stands_in_for: tuple[str, ...] = ()
    extraction: Extraction
    read_from: ReadFrom | None
    package_size: int
    error_handling: ErrorHandling
    max_errors: int
    status_on_warnings: Light
    is_manual: bool  # its overall status
    deletes_missing_rows: bool = False  # in a DataStore, by a full load

    @property
    def stacks_errors(self) -> bool:
        return self.error_handling in ("valid_no_reporting", "valid_reporting")


class Transfer(Struct, frozen=True):
    target: ObjectPlan
    sources: dict[str, DtpSource]
    dtps: tuple[DtpPlan, ...]
    posts_errors: bool = False  # the error DTP, which reads the error stack in place of the sources
    source_ids: tuple[str, ...] = ()  # of all of the object's generated DTPs
