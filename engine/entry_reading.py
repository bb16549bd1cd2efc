"""Reads all of a source that holds members or exchange rates, through the usual transform."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from engine.bundles import check_row_limit
from engine.entries import Entries, Shape
from engine.errors import DataError, LoadError
from engine.layout import LINE, lay_out
from engine.plan import Column, LoadPlan
from engine.postgres.copying import copy_out
from engine.postgres.session import each
from engine.postgres.source import snapshot
from engine.postgres.unknown_members import check_members
from engine.rows.copy_text import CopyTextReader
from engine.scan import FileScan, scanning
from engine.slices import EVERYTHING
from engine.sources import FileSource, TableSource
from engine.splitting import children_of
from engine.tally import total
from engine.transform import columns_read
from engine.types import ColumnType


def read_entries(
    plan: LoadPlan,
    shape: Shape,
    inbox: Path,
    label: str = "splitdeck",
    progress: Callable[[int], None] = lambda _: None,
) -> Entries:
    rows: list[dict[str, str | None]] = []
    lines: list[int] = []
    with _scanning(plan, shape, inbox, label) as scan:
        matched = shape.matched([field.name for field in scan.fields])
        for package in scan.packages():
            if problem := total(package.tallies.values()).problem:
                raise DataError(f"{problem} Nothing was changed.")
            if scan.rows_read > shape.max_rows:
                raise LoadError(f"A load of {shape.noun} can have at most {shape.max_rows:,} rows.")
            rows += package.rows.select(package.rows[column].alias(name) for name, column in matched.items()).to_dicts()
            lines += package.rows[LINE].to_list()
            progress(scan.rows_read)
    unused = [field.name for field in scan.fields if field.name not in matched.values()]
    notes = [*scan.reader.notes, *([f"These columns are not used: {', '.join(unused)}."] if unused else [])]
    is_file = isinstance(plan.source, FileSource)
    tally = structs.replace(total(scan.tallies.values()), totals={})  # rates do not add up to anything
    return Entries(tuple(matched), rows, lines if is_file else None, scan.reader.label, tally, notes, scan.notices)


@contextmanager
def _scanning(plan: LoadPlan, shape: Shape, inbox: Path, label: str) -> Iterator[FileScan]:
    if isinstance(plan.source, TableSource):
        with _scanning_table(plan, plan.source, shape, label) as scan:
            yield scan
        return
    # A member may well be named Total, and have no parent.
    source = structs.replace(plan.source, total_rows=False) if isinstance(plan.source, FileSource) else plan.source
    with scanning(plan, source, inbox, None) as scan:
        types = {field.source: field.source_type for field in scan.fields}
        plan = _typed(scan.plan, shape, types)
        yield replace(scan, plan=plan, fields=lay_out(plan, types, None))


@contextmanager
def _scanning_table(plan: LoadPlan, source: TableSource, shape: Shape, label: str) -> Iterator[FileScan]:
    with snapshot(source, label) as table:
        types = table.types(plan.source_columns)
        plan = _typed(plan, shape, types)
        fields = lay_out(plan, types, None)
        check_row_limit(plan, children_of(plan, table.census(plan.filter, None, {}, None).tallies))
        notices = check_members(plan, table, passes_through=False)
        names = columns_read(plan, fields)
        query = table.select(each("{0}", names), plan.filter, None, ())
        with copy_out(table.session, query, "csv", lambda _: None) as blocks:
            reader = CopyTextReader(blocks, names, source.table, ())
            scan = FileScan(structs.replace(plan, filter=EVERYTHING), reader, fields)
            yield scan
        scan.unknown_members = notices


def _typed(plan: LoadPlan, shape: Shape, types: Mapping[str, ColumnType | None]) -> LoadPlan:
    """As amounts, rates are read exactly, and by the file's decimal mark. Dates are read by its date order."""
    names = [field.name for field in lay_out(plan, types, None)]
    matched = shape.matched(names)
    if dates := [matched[name] for name in shape.dates if name in matched]:
        columns = plan.columns or tuple(Column(name, name) for name in names)
        day = ColumnType.declared("date")
        dated = (structs.replace(each, type=day) if each.name in dates else each for each in columns)
        plan = structs.replace(plan, columns=tuple(dated))
    amounts = tuple(matched[name] for name in shape.numbers if name in matched)
    return structs.replace(plan, target=structs.replace(plan.target, amounts=amounts))
