"""Reads another partitioned object: its present rows, or what its requests have changed since an event."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from psycopg import sql

from engine.layout import Field
from engine.partitioned.storage import Storage
from engine.postgres.source import Snapshot
from engine.requests.extraction import Extract, Relation, Scan
from engine.requests.store import Store
from engine.requests.tables import converted
from engine.slices import And
from engine.types import ColumnType

_HEAD = "select coalesce(max(greatest(released, undone)), 0) from {schema}.requests where object = {object}"
_BREAKS = """
    select exists (select from {schema}.requests where object = {object} and (
               released <= {since} and undone > {since} or released > {since} and record->>'is_final' = 'true'))
        or {since} > 0 and not exists (
               select from {schema}.requests where object = {object} and {since} in (released, undone))
"""
_HAS_DELETED = "select exists (select from {standing} and released > {since} and record->>'deleted' <> '0')"
# Filters and mappings must see a before image as the row was, so its sign is kept apart until they are done.
_ROWS = "select {columns}, 1, 0::bigint from {table} where {which}"
_IMAGES = """
    select {values}, case l._image when 'before' then -1 else 1 end, r.released
    from {log} l join {schema}.requests r on r.id = l._request where {which}
"""


class ObjectExtractor:
    def __init__(self, source: Snapshot, storage: Storage) -> None:
        self._source, self._store = source, Store(source.session, storage)
        self._head: int = source.session.value(self._store.sql(_HEAD))

    def types(self, scan: Scan) -> Mapping[str, ColumnType]:
        self._source.types(scan.columns)  # names a column that is missing
        return self._store.structure.columns

    def can_continue(self, since: int, unread_slices: frozenset[UUID]) -> bool:
        """Not where a request that was read is undone or gone, or where what an unread one replaced is gone.

        Nor once a slice that was never read is restored: its before images would take away rows that never came.
        """
        is_restored = not unread_slices <= {each.id for each in self._store.storage.archived}
        return not is_restored and not self._source.session.value(self._store.sql(_BREAKS, since=since))

    def within_limit(self, scan: Scan) -> list[Scan]:
        return [scan]

    def extract(self, scan: Scan) -> Extract:
        store, read_from = self._store, scan.dtps[0].read_from
        types = self.types(scan)
        fields = scan.fields(types)
        is_cube, is_delta = store.structure.kind == "cube", scan.since is not None
        reads_log = not is_cube and (is_delta or read_from == "change_log")
        # With the same key, the last image is the row. Otherwise the images add up to it.
        overwrites = reads_log and self._keeps_key(scan, fields)
        # No after image tells of a deleted row, so a DataStore then compares itself with all present rows.
        passes_on_deletions = (
            (overwrites or (scan.starts_over and not reads_log))
            and scan.structure.kind == "datastore"
            and store.session.value(store.sql(_HAS_DELETED, since=scan.since or 0))
        )
        if passes_on_deletions:
            is_delta = reads_log = overwrites = False
            read_from = "active_with_archive"
        unread = []
        if is_cube and is_delta:
            parts = self._cube_changes(scan.since)
        elif reads_log:
            which = "r.released > {since}" + " and l._image = 'after'" * overwrites
            parts = [self._images(store.sql(which, since=scan.since or 0))]
        else:
            tables = [store.storage.data] * (read_from != "archive")
            tables += [store.storage.archive] * (read_from in ("archive", "active_with_archive") or scan.starts_over)
            parts = [store.sql(_ROWS, table=table, which=True) for table in tables]
            unread = [each.id for each in store.storage.archived if store.storage.archive not in tables]
        rows = store.sql("({parts}) rows ({columns}, _sign, _turn)", parts=sql.SQL(" union all ").join(parts))
        relation = Relation(
            replace(self._source, relation=rows),
            And((scan.plan.filter, scan.pushed_down(types))),
            sql.SQL("_sign") if reads_log or is_delta else None,
        )
        turn = sql.SQL("_turn") if overwrites else None
        order = sql.SQL("_turn, _sign") if reads_log and scan.structure.key else None
        return Extract(
            fields,
            converted(scan, fields, relation, store.storage.record.name, turn, order),
            relation,
            is_ordered=reads_log,
            replaces=None if is_delta else "selection",
            adds=is_delta and not overwrites,
            passes_on_deletions=passes_on_deletions,
            read_to=self._head,
            can_be_continued=read_from != "archive",
            unread_slices=unread,
        )

    def _keeps_key(self, scan: Scan, fields: Sequence[Field]) -> bool:
        """Not with a finer key either: a row can move from one to another, and must then leave the first."""
        key, own = [each for each in fields if each.name in scan.structure.key], set(self._store.structure.key)
        kept = {each.source for each in key if not each.is_computed}
        return kept >= own >= {each.source for each in key if each.source}

    def _cube_changes(self, since: int | None) -> list[sql.Composed]:
        """A row that was both loaded and replaced since then is no change."""
        store = self._store
        found = store.session.execute(store.sql("select id from {standing} and released > {since}", since=since))
        ids = [id_ for (id_,) in found]
        is_new = store.sql("_request >= {first} and _request = any({ids})", first=min(ids, default=None), ids=ids)
        return [
            *(store.sql(_ROWS, table=table, which=is_new) for table in (store.storage.data, store.storage.archive)),
            self._images(store.sql("l._request = any({ids}) and l._loaded_by <> all({ids})", ids=ids)),
        ]

    def _images(self, which: sql.Composable) -> sql.Composed:
        store = self._store
        as_it_was = "case l._image when 'before' then -l.{name} else l.{name} end"
        values = [
            store.sql(as_it_was if name in store.structure.amounts else "l.{name}", name=sql.Identifier(name))
            for name in store.structure.columns
        ]
        return store.sql(_IMAGES, values=sql.SQL(", ").join(values), which=which)
