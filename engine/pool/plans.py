"""What a plan says about its pool of files, as far as that can be told without reading any."""

from collections.abc import Sequence
from hashlib import sha256

from msgspec import structs
from psycopg import sql

from engine.layout import FILE_ID, Field
from engine.plan import ExportMode, LoadPlan, Pool
from engine.postgres.catalog import Table
from engine.postgres.session import compose
from engine.pov import Period
from engine.sources import FileSource
from engine.types import ColumnType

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


def gives_file_ids(plan: LoadPlan, fields: Sequence[Field]) -> bool:
    """To the target's rows. Standard mode leaves a column of that name to an integration that loads one."""
    return has_ledger(plan) and all(field.name != FILE_ID for field in fields)


def file_id(name: bytes) -> int:
    """It follows from the file, so that no two runs or roles need to agree on it."""
    return int.from_bytes(sha256(name).digest()[:8]) >> 1 or 1


def pov_key(plan: LoadPlan, period: Period) -> str:
    assert plan.pov
    return f"{plan.pov.category_identity}_{period.identity}"


def id_in_period(plan: LoadPlan, period: Period, path: str, digest: str = "") -> int:
    """That which a file's rows have in the target in Standard mode, where each point of view has its own files."""
    return file_id("\0".join((plan.identity, pov_key(plan, period), path, digest)).encode())


def staged_id(plan: LoadPlan, path: str, id_in_ledger: int) -> int:
    """Publishing puts it right for a further delivery, and for the other periods."""
    return id_in_period(plan, plan.pov.periods[0], path) if plan.standard and plan.pov else id_in_ledger


def rows_of(ids: Sequence[int]) -> sql.Composed:
    """A condition on the row `t`."""
    return compose("t.{} in (select unnest({}::bigint[]))", sql.Identifier(FILE_ID), sql.Literal(list(ids)))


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
