"""What a plan says about its pool of files, as far as that can be told without reading any."""

from collections.abc import Sequence

from msgspec import structs

from engine.layout import Field
from engine.plan import LoadPlan, Pool
from engine.postgres.catalog import Table
from engine.sources import FileSource
from engine.types import ColumnType

FILE_ID = "source_file_id"
_BIGINT = ColumnType.from_sql("bigint")
FILE_ID_FIELD = Field(FILE_ID, "", None, _BIGINT, _BIGINT, required=False)


def can_pool(plan: LoadPlan) -> bool:
    """Whether any list of files can be one load. Standard mode pools only a pattern's."""
    return _publishes_files_whole(plan) and not plan.standard


def _publishes_files_whole(plan: LoadPlan) -> bool:
    """Published parts are each tied to one file."""
    return isinstance(plan.source, FileSource) and not (plan.part or plan.publishes_each)


def is_pooled(plan: LoadPlan) -> bool:
    if plan.standard:
        return has_ledger(plan) and _publishes_files_whole(plan) and not plan.standard.reads_kept_rows
    return bool(plan.pool or plan.related or plan.on_error == "reject_files") and can_pool(plan)


def of_files(plan: LoadPlan, paths: Sequence[str], stop_at_rejected: bool = False) -> LoadPlan:
    """Loads exactly these files of the inbox, in this order, whatever has been loaded before."""
    return structs.replace(plan, pool=Pool(tuple(paths), stop_at_rejected))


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
