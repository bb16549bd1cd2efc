"""What a plan says about its pool of files, as far as that can be told without reading any."""

from collections.abc import Sequence

from msgspec import structs

from engine.layout import Field
from engine.plan import ExportMode, LoadPlan, Pool
from engine.postgres.catalog import Table
from engine.sources import FileSource
from engine.types import ColumnType

FILE_ID = "source_file_id"
_BIGINT = ColumnType.from_sql("bigint")
FILE_ID_FIELD = Field(FILE_ID, "", None, _BIGINT, _BIGINT, required=False)


def can_pool(plan: LoadPlan) -> bool:
    """Published parts are each tied to one file."""
    reads_files = isinstance(plan.source, FileSource) and not (plan.standard and plan.standard.reads_kept_rows)
    return reads_files and not (plan.part or plan.publishes_each)


def is_pooled(plan: LoadPlan) -> bool:
    if plan.standard:
        return bool(plan.pool) and can_pool(plan)
    return bool(plan.pool or plan.related or plan.on_error == "reject_files") and can_pool(plan)


def in_place_of_single_loads(plan: LoadPlan, folder: str, names: Sequence[str], later_mode: ExportMode) -> LoadPlan:
    """Stops at the first rejected file, and fails where one load a file could leave another result."""
    pool = Pool(tuple(folder + name for name in names), stops_at_rejected=True, later_mode=later_mode, folder=folder)
    first, *related = (
        structs.replace(each, pool=pool, source=structs.replace(source_of(each), label=None))
        for each in tables_of(plan)
    )
    return structs.replace(first, related=tuple(related))


def stands_for_single_loads(plan: LoadPlan) -> bool:
    return bool(plan.pool and plan.pool.later_mode)


def has_ledger(plan: LoadPlan) -> bool:
    return bool(plan.pool and not plan.pool.listed)


def gives_file_ids(plan: LoadPlan) -> bool:
    """To the target's rows. In Standard mode it is the kept rows that know their files."""
    return has_ledger(plan) and not plan.standard


def skips_loaded_files(plan: LoadPlan) -> bool:
    """Replace and Merge read every file, since the target is to end up with what all of them say."""
    if plan.standard:
        return has_ledger(plan) and plan.standard.import_mode == "append"
    return has_ledger(plan) and plan.mode in ("append", "accumulate", "subtract") and not plan.clears_first


def rejects_files(plan: LoadPlan) -> bool:
    """Whether a broken file is set aside, rather than failing the load."""
    return plan.on_error == "reject_files" or bool(plan.pool and plan.pool.listed)


def has_file_id(target: Table) -> bool:
    column = target.columns.get(FILE_ID)
    return bool(column and column.type == FILE_ID_FIELD.type and not column.generated)


def tables_of(plan: LoadPlan) -> list[LoadPlan]:
    """A plan for each table, in the order of publishing."""
    return [plan, *plan.related]


def source_of(plan: LoadPlan) -> FileSource:
    assert isinstance(plan.source, FileSource)
    return plan.source
