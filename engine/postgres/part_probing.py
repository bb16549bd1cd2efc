"""Puts the proof about parts to the real source and target, without reading a row."""

from contextlib import suppress

from msgspec import structs

from engine.errors import LoadError
from engine.layout import lay_out
from engine.parts import UnsafePartError, owning_columns, prove
from engine.plan import LoadPlan, Target
from engine.postgres.catalog import find_table
from engine.postgres.session import connect
from engine.postgres.source import snapshot
from engine.sources import TableSource
from engine.types import ColumnType


def objection(plan: LoadPlan) -> UnsafePartError | None:
    """Any other trouble, such as a database that does not answer, is for the preview and the run to report."""
    with suppress(LoadError):
        try:
            _probe(plan)
        except UnsafePartError as error:
            return error
    return None


def _probe(plan: LoadPlan) -> None:
    owners = tuple(owning_columns(plan))
    names = [column.source for column in owners if column.source]
    types: dict[str, ColumnType | None] = dict.fromkeys(names)
    if isinstance(plan.source, TableSource):
        with snapshot(plan.source) as source:
            types |= source.types(names)
    with connect(plan.target.database) as session:
        target = find_table(session, plan.target.table)
    bare = Target(plan.target.database, plan.target.table)
    narrowed = structs.replace(plan, columns=owners, target=bare, validations={}, checks=())
    prove(plan, lay_out(narrowed, types, target.target_columns() if target else None), target)
