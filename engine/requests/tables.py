"""Reads a table, view or query in PostgreSQL. All DTPs on it share one snapshot."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.layout import MEMBER, Field
from engine.postgres.copying import copy_out
from engine.postgres.predicates import where
from engine.postgres.session import compose, each
from engine.postgres.source import Snapshot
from engine.requests.extraction import Extract, Part, Relation, Scan
from engine.rows.copy_text import CopyTextReader
from engine.slices import And
from engine.split_methods.method import packed
from engine.transform import columns_read
from engine.types import ColumnType


@dataclass
class TableExtractor:
    source: Snapshot

    def types(self, scan: Scan) -> Mapping[str, ColumnType]:
        return self.source.types(scan.columns)

    def can_continue(self, since: int, unread_slices: frozenset[UUID]) -> bool:
        return False

    def within_limit(self, scan: Scan) -> list[Scan]:
        if not (limit := self.source.source.max_rows_per_query):
            return [scan]
        every, *own = self.counts(scan)
        if every <= limit:
            return [scan]
        if len(scan.dtps) == 1:
            raise LoadError(
                f"{scan.dtps[0].name} would read {every:,} rows in one query, and the source's limit is {limit:,}. "
                "Split its partition, or raise max_rows_per_query."
            )
        groups = packed(list(zip(scan.dtps, own, strict=True)), lambda it: it[1], 2, limit)
        return [replace(scan, dtps=[dtp for dtp, _ in group]) for group in groups]

    def counts(self, scan: Scan) -> list[int]:
        """The rows of the whole scan, and then those that each DTP would read alone."""
        types = self.types(scan)
        counts = [compose("count(*) filter (where {})", where(scan.filter_of(dtp, types))) for dtp in scan.dtps]
        query = self.source.select(sql.SQL(", ").join([sql.SQL("count(*)"), *counts]), self._filter(scan), None, ())
        return list(self.source.session.row(query))

    def extract(self, scan: Scan) -> Extract:
        fields = scan.fields(self.types(scan))
        relation = Relation(self.source, self._filter(scan))
        return Extract(fields, converted(scan, fields, relation, self.source.source.table), relation)

    def _filter(self, scan: Scan) -> And:
        return And((scan.plan.filter, scan.pushed_down(self.types(scan))))


def converted(
    scan: Scan,
    fields: Sequence[Field],
    relation: Relation,
    label: str,
    turn: sql.Composable | None = None,
    order: sql.Composable | None = None,
) -> Generator[Part, None, None]:
    names = columns_read(scan.plan, fields)
    selected = [compose("({} is true)::integer", where(own)) for own in scan.filters] if scan.filters[1:] else []
    marks = compose(
        "concat({}, ',', {}, ',', {})",
        sql.SQL(", ").join(selected) if selected else sql.Literal(1),
        relation.sign or sql.Literal(1),
        turn or sql.Literal(0),
    )
    query = relation.source.select(each("{0}, ", names, "") + marks, relation.filter, None, ())
    query += compose(" order by {}", order) if order else sql.SQL("")
    key = [field.source for field in fields if field.name in scan.structure.key and field.source] or names[:3]
    with copy_out(relation.source.session, query, "csv", lambda _: None) as blocks:
        yield Part(CopyTextReader(blocks, [*names, MEMBER], label, key), is_marked=True)
