"""What is settled once for a pooled load, before any bundle reads its files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from uuid import UUID

import polars as pl
from msgspec import Struct, structs

from engine.errors import LoadError
from engine.files.header import name_key
from engine.files.opening import columns_in_file, open_path
from engine.layout import FILE_ID, Field, lay_out
from engine.plan import LoadPlan
from engine.pool.plans import FILE_ID_FIELD, has_ledger, source_of
from engine.postgres.catalog import Table
from engine.scan import column_values
from engine.sources import FileSource
from engine.splitting import with_prepared_split
from engine.stream_probing import StreamProbe
from engine.streams import checked

_VOTERS = 5  # files whose headers say what the columns are, where the integration lists none
_SAMPLED = 20  # files from which a split takes its bounds


class TableLayout(Struct, frozen=True):
    fields: tuple[Field, ...]  # that the transform makes
    has_file_id: bool

    @property
    def staged(self) -> tuple[Field, ...]:
        return (*self.fields, FILE_ID_FIELD) if self.has_file_id else self.fields


class Layout(Struct, frozen=True):
    tables: tuple[TableLayout, ...]
    ledger: UUID | None
    began_at: datetime  # by the target's clock
    found_target: bool


def table_layout(plan: LoadPlan, inbox: Path, paths: Sequence[str], target: Table | None) -> tuple[Field, ...]:
    columns = target.target_columns() if target else None
    names = plan.source_columns
    if not plan.columns:
        spellings = {name_key(name): name for name in columns or ()}
        known = columns or {}
        found = _usual_columns(plan, inbox, paths)
        names = [it if it in known or it in names else spellings.get(name_key(it), it) for it in found]
    fields = checked(lay_out(plan, dict.fromkeys(names), columns))
    if has_ledger(plan) and not plan.standard and any(field.name == FILE_ID for field in fields):
        raise LoadError(f'The column "{FILE_ID}" is kept for the id of each row\'s file. Load it under another name.')
    return fields


def wanted_columns(plan: LoadPlan, fields: Sequence[Field]) -> list[str]:
    return list(dict.fromkeys([*plan.source_columns, *(name for field in fields for name in field.sources)]))


def sources_and_columns(plans: Sequence[LoadPlan], tables: Sequence[TableLayout]) -> list[tuple[FileSource, list[str]]]:
    """What must be read from a file for each table."""
    return [
        (source_of(plan), columns_in_file(source_of(plan), wanted_columns(plan, table.fields)))
        for plan, table in zip(plans, tables, strict=True)
    ]


def with_bounds(plan: LoadPlan, inbox: Path, paths: Sequence[str], target: Table | None) -> LoadPlan:
    """With its split prepared. Any bounds give every row a child, so a few files are enough to choose them."""

    def values(column: str) -> Iterator[pl.Series]:
        for path in paths[:: -(-len(paths) // _SAMPLED)]:
            with suppress(LoadError):  # the load will name it
                yield from column_values(plan, structs.replace(source_of(plan), path=path), inbox, target, None, column)

    return with_prepared_split(plan, StreamProbe(values))


def _usual_columns(plan: LoadPlan, inbox: Path, paths: Sequence[str]) -> list[str]:
    errors: list[LoadError] = []

    def headers() -> Iterator[list[str]]:
        for path in paths:
            try:
                with open_path(source_of(plan), inbox, path, plan.source_columns) as reader:
                    yield reader.columns
            except LoadError as error:
                errors[1:] = [error]

    if not (found := list(islice(headers(), _VOTERS))):
        raise errors[0]
    if source_of(plan).record:  # any element may be missing from any file
        return list(dict.fromkeys(name for columns in found for name in columns))
    keys = [frozenset(map(name_key, columns)) for columns in found]
    return found[keys.index(Counter(keys).most_common(1)[0][0])]
