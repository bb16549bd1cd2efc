"""Converts a scan's rows, and keeps all of them, good and bad, where SQL can give each to its request."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import polars as pl
from msgspec import structs
from psycopg import sql
from psycopg.sql import Composable, Composed

from engine.layout import LINE, MEMBER, PROBLEM, STATUS, Field
from engine.partitioned.tables import column_type, text_collation
from engine.postgres.copying import copy_in, one_behind
from engine.postgres.folding import repeats_keys
from engine.postgres.session import compose, each
from engine.requests.extraction import Extract, Part, Scan
from engine.requests.records import Request
from engine.requests.store import Store
from engine.rows import arithmetic
from engine.rows.convert import loaded
from engine.rows.filtering import Test, compiled
from engine.rows.formats import Formats
from engine.rows.reader import LACKS, NATURE, FileReader, Reader, row_by_key
from engine.slices import Slice, columns_of
from engine.sources import FileSource

STAGED = sql.Identifier("pg_temp", "splitdeck_staged")  # the rows of some request
_TABLE = sql.Identifier("pg_temp", "splitdeck_converted")
_CREATE = """
    create temp table {table} (
        {typed}, _number bigint, _part integer, _line bigint, _file bigint, _turn bigint, _sign smallint,
        _selected text, _problem text, _is_ignored boolean, _is_unplaced boolean, _source json,
        _waits boolean not null default false, _partition integer generated always as ({route}) stored
    ) on commit drop;
    create temp view {staged} as
    select *, {request} as _request, _is_ignored or {is_foreign} as _is_left_out
    from {table} where {request} is not null
"""


@dataclass
class StagedPart:
    reader: Reader
    format: FileSource | None = None  # with which any of its rows can be read again by itself

    def place(self, line: int, source: Mapping[str, Any]) -> str:
        if isinstance(self.reader, FileReader):
            return self.reader.place({LINE: line})
        key = [name for name in self.reader.key if name in source] or list(source)[:3]
        return row_by_key(self.reader.label, key, {**source, LINE: line})


@dataclass
class Staging:
    store: Store
    scan: Scan
    extract: Extract
    requests: Sequence[Request]  # one for each of the scan's DTPs
    keeps_sources: bool  # of good rows too, since they may yet go to the error stack
    progress: Callable[[int], None]
    parts: list[StagedPart] = field(default_factory=list)
    rows: int = 0

    def sql(self, template: str, **parts: object) -> Composed:
        return self.store.sql(template, staged=STAGED, **parts)

    def fill(self) -> None:
        self.store.session.allow_large_joins()
        self._create()
        with closing(self.extract.parts) as parts:
            for part in parts:
                self._stage(part)
        self.store.session.execute(compose("analyze {} ({})", _TABLE, self._analysed))

    @cached_property
    def repeats_keys(self) -> bool:
        """Of a DataStore. Most loads do not, and then there is nothing to compare or to fold."""
        return repeats_keys(self.store.session, _TABLE, self.store.structure.key, self.extract.fields)

    def drop(self) -> None:
        self.store.session.execute(compose("drop table {} cascade", _TABLE))

    @property
    def _analysed(self) -> Composable:
        return each("{0}", ["_partition", "_problem", "_is_ignored", "_selected", *self.scan.structure.key])

    def _create(self) -> None:
        store, collation = self.store, text_collation(self.store.session)
        typed = [
            compose("{} {}", sql.Identifier(name), column_type(type_, collation))
            for name, type_ in store.structure.columns.items()
        ]
        request, is_foreign = self._routing()
        store.session.execute(
            self.sql(
                _CREATE,
                table=_TABLE,
                typed=sql.SQL(", ").join(typed),
                route=store.storage.route,
                request=request,
                is_foreign=is_foreign,
            )
        )

    def _routing(self) -> tuple[Composable, Composable]:
        """Whose row it is, and whether that DTP has read it only because it has no generated filter."""
        store, scan = self.store, self.scan
        if self.requests[0].origin:  # a correction may lead into any partition
            return store.sql("{id}::bigint", id=self.requests[0].id), sql.SQL("false")
        numbers = {each.name: each.number for each in store.storage.partitions}
        owners, stand_ins, readers = [], [], []
        for dtp, request in zip(scan.dtps, self.requests, strict=True):
            selects = store.sql("substr(_selected, {at}, 1) = '1'", at=scan.filters.index(scan.own_filter(dtp)) + 1)
            own = store.sql("case when {selects} then {id}::bigint end", selects=selects, id=request.id)
            owners.append(store.sql("when {number} then {own}", number=store.partition_number(dtp.criteria), own=own))
            if unserved := [numbers[name] for name in dtp.stands_in_for if name in numbers]:
                stand_in = "case when _is_unplaced and _partition = any({unserved}) then {own} end"
                stand_ins.append(store.sql(stand_in, unserved=unserved, own=own))
            readers += [own] * (not dtp.is_automatic)
        owned = [compose("case _partition {} end", sql.SQL(" ").join(owners)), *stand_ins]
        is_foreign = compose("coalesce({}) is null", sql.SQL(", ").join(owned)) if readers else sql.SQL("false")
        return compose("coalesce({})", sql.SQL(", ").join([*owned, *readers])), is_foreign

    def _stage(self, part: Part) -> None:
        scan, extract, reader = self.scan, self.extract, part.reader
        self.parts.append(staged := StagedPart(reader))
        packages = loaded(
            structs.replace(scan.plan, on_error="reject_rows"),
            reader,
            extract.fields,
            filter=part.filter,
            dimension=MEMBER,
            trace="all",
            labeller=None if part.is_marked else _Marker(scan.filters, part.turn),
            most_rows=min(dtp.package_size for dtp in scan.dtps),
        )
        package = None
        with one_behind() as write:
            for package in packages:
                assert package.trace is not None
                rows = self._rows(package.trace, part)
                rows.write_csv(text := io.BytesIO(), include_header=False)
                copy = partial(copy_in, self.store.session, _TABLE, rows.columns, "csv", [text.getvalue()])
                if self.extract.relation:
                    write(copy)
                else:  # its reader may need the same session
                    copy()
                self.rows += rows.height
                self.progress(rows.height)
        if package:
            extract.notes += package.notices
            bindings = scan.plan.bindings
            extract.warnings += [each.left_out(it) for each in bindings if (it := package.left_out.get(each.column))]
            if package.formats and isinstance(reader, FileReader):
                staged.format = package.formats.settled(reader.source)
        if len(self.parts) == 1:
            extract.notes += reader.notes

    def _rows(self, trace: pl.DataFrame, part: Part) -> pl.DataFrame:
        marks = trace[MEMBER].str.split_exact(",", 2).struct.unnest()
        selected, signs, turns = marks.get_columns()
        values = {each.name: trace[f"target:{each.name}"] for each in self.extract.fields}
        if (is_taken_away := signs == "-1").any():
            for name in self.scan.structure.amounts:
                values[name] = arithmetic.negated(values[name]).zip_with(is_taken_away, values[name])
        is_valid = trace[STATUS] == "valid"
        return pl.DataFrame(values).with_columns(
            _number=pl.int_range(self.rows, self.rows + trace.height),
            _part=len(self.parts) - 1,
            _line=trace[LINE],
            _file=pl.lit(part.file, pl.Int64),
            _turn=turns,
            _sign=signs,
            _selected=selected,
            _problem=trace[PROBLEM],
            _is_ignored=trace[STATUS] == "ignored",
            _is_unplaced=~is_valid & self._lacks_criteria(trace),
            _source=_as_json(trace) if self.keeps_sources or not is_valid.all() else None,
        )

    def _lacks_criteria(self, trace: pl.DataFrame) -> pl.Series:
        named = {name for partition in self.store.storage.partitions for name in columns_of(partition.slice)}
        lacks = pl.repeat(False, trace.height, eager=True)
        for column in (it for it in self.extract.fields if it.name in named):
            is_lost = trace[f"target:{column.name}"].is_null()
            is_needed = column.is_computed or column.required
            lacks |= is_lost if is_needed else is_lost & trace[f"source:{column.source}"].is_not_null()
        return lacks


class _Marker:
    """Marks each row of a stream as a database marks its own: with the filters that it passes, its sign and turn."""

    def __init__(self, filters: Sequence[Slice], turn: int) -> None:
        self._filters, self._turn = filters if filters[1:] else (), turn
        self._tests: list[Test] = []
        self.columns = [name for each in self._filters for name in columns_of(each)]

    def labelled(self, package: pl.DataFrame, fields: Sequence[Field], formats: Formats) -> pl.DataFrame:
        self._tests = self._tests or [compiled(each, fields, formats) for each in self._filters]
        # A row that hangs on an unreadable value stays, for that value to be named.
        passes = [pl.lit(test(package).fill_null(True).cast(pl.Int8)) for test in self._tests] or [pl.lit("1")]
        return package.with_columns(pl.concat_str([*passes, pl.lit(f",1,{self._turn}")]).alias(MEMBER))


def _as_json(trace: pl.DataFrame) -> pl.Series:
    cells = [
        column
        if name == LACKS
        else column.str.replace_all("\0", "\N{SYMBOL FOR NULL}").alias(name.removeprefix("source:"))
        for name, column in trace.to_dict().items()
        if name.startswith(("source:", NATURE, LACKS))
    ]
    return pl.DataFrame(cells).to_struct().struct.json_encode() if cells else pl.repeat("{}", trace.height, eager=True)
