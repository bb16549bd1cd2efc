"""Reads a file, the files of a pattern, or a table of a database that is not PostgreSQL."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from uuid import UUID

from psycopg import sql

from engine.bindings import beside_members
from engine.errors import LoadError, TransientError
from engine.files.opening import open_file, open_path
from engine.inbox import is_pattern
from engine.pool.arrivals import Arrival, arrivals
from engine.pool.listing import list_files
from engine.postgres.copying import copy_in
from engine.requests.extraction import Extract, Part, Scan
from engine.requests.selections import all_of, any_of
from engine.requests.store import Store
from engine.slices import And, conditions
from engine.sources import ANY_PIECES, FileSource, StreamedTable
from engine.streams import checked, streaming
from engine.tally import abridged
from engine.types import TEXT, ColumnType

_KNOWN_FILES = """
    with recursive chain (batch) as (
        select {batch}::bigint
        union all
        select (select previous from {schema}.request_files f where f.batch = chain.batch limit 1)
        from chain where batch is not null
    )
    select distinct on (file) file, digest from chain join {schema}.request_files using (batch)
    order by file, batch desc
"""
_NO_FILES = 0  # the batch of a delta that has yet to find any


@dataclass
class DatabaseExtractor:
    source: StreamedTable
    inbox: Path
    _types: Mapping[str, ColumnType] = field(default_factory=dict)

    def types(self, scan: Scan) -> Mapping[str, ColumnType]:
        if not self._types.keys() >= set(scan.columns):
            with streaming(self.source, self.inbox, scan.columns, dimension=ANY_PIECES) as stream:
                self._types = {name: type_ or TEXT for name, type_ in stream.types.items()}
        return self._types

    def can_continue(self, since: int, unread_slices: frozenset[UUID]) -> bool:
        return False

    def within_limit(self, scan: Scan) -> list[Scan]:
        return [scan]  # its reader cuts the query itself

    def extract(self, scan: Scan) -> Extract:
        return Extract(checked(scan.fields(self.types(scan))), self._parts(scan))

    def _parts(self, scan: Scan) -> Generator[Part, None, None]:
        plan = scan.plan
        # Member filters are left to the transform, which tells of the values that their dimensions lack.
        plain = beside_members(plan.filter, plan.bindings, plan.hierarchies)
        members = all_of(part for part in conditions(plan.filter) if part not in list(conditions(plain)))
        pushed = all_of([*conditions(plain), *conditions(scan.pushed_down(self.types(scan)))])
        with streaming(self.source, self.inbox, scan.columns, pushed, ANY_PIECES) as stream:
            yield Part(stream.reader, members)


@dataclass
class FileExtractor:
    source: FileSource
    inbox: Path
    store: Store

    def types(self, scan: Scan) -> Mapping[str, ColumnType]:
        loaded = {each.source: each.read_as for each in scan.fields({}) if not each.is_computed}
        return {name: loaded.get(name, TEXT) for name in scan.columns}

    def can_continue(self, since: int, unread_slices: frozenset[UUID]) -> bool:
        return True

    def within_limit(self, scan: Scan) -> list[Scan]:
        return [scan]

    def extract(self, scan: Scan) -> Extract:
        fields = checked(scan.fields({}))
        if not is_pattern(self.source.path):
            return Extract(fields, self._one_file(scan), is_ordered=True)
        known: dict[int, str] = dict(
            self.store.session.execute(self.store.sql(_KNOWN_FILES, batch=scan.since)).fetchall()
        )
        files: list[Arrival] = []
        extract = Extract(fields, self._files(scan, files), is_ordered=True, can_be_continued=True)
        files += self._unread(scan, extract, known)
        if scan.dtps[0].extraction == "delta":
            # Files are often moved away once they are loaded, so a delta replaces no rows but those of its own files.
            may_be_loaded = scan.starts_over or any(_file_id(file) in known for file in files)
            extract.replaces = "files" if may_be_loaded else None
        elif not self._arrivals:
            raise LoadError(f"No file in the inbox matches {self.source.path}.")
        elif waiting := next((file for file in self._arrivals if file.is_waiting), None):
            raise TransientError(f"{waiting.path} is still being written.")
        extract.read_to = self._recorded(files, scan.since)
        return extract

    @cached_property
    def _arrivals(self) -> list[Arrival]:
        found = []
        for file in arrivals(self.inbox, list_files(self.inbox, self.source.path)):
            if file.problem:
                raise LoadError(file.problem)
            file.content = None
            found.append(file)
        return found

    def _unread(self, scan: Scan, extract: Extract, known: Mapping[int, str]) -> list[Arrival]:
        digests, unread, copies = set(known.values()), [], []
        for file in self._arrivals:
            before = known.get(_file_id(file))
            if file.is_waiting:
                extract.notes.append(f"{file.path} is still being written, and is left for the next run.")
            elif not before and file.digest in digests and self._has_rows(scan, file):
                copies.append(file.path)
            elif before != file.digest:
                unread.append(file)
                digests.add(file.digest)
        if copies:
            extract.warnings.append(f"Skipped, because the same content has another name too: {abridged(copies, 1)}.")
        return unread

    def _has_rows(self, scan: Scan, file: Arrival) -> bool:
        with open_path(self.source, self.inbox, file.path, scan.columns) as reader:
            return any(package.height for package in reader.packages(scan.columns))

    def _recorded(self, files: Sequence[Arrival], previous: int | None) -> int:
        if not files:
            return previous or _NO_FILES
        [batch] = self.store.new_events(1)
        storage = self.store.storage
        rows = (f"{storage.id},{batch},{previous or ''},{_file_id(it)},{it.digest}\n".encode() for it in files)
        table = sql.Identifier(storage.schema, "request_files")
        copy_in(self.store.session, table, ("object", "batch", "previous", "file", "digest"), "csv", rows)
        return batch

    def _one_file(self, scan: Scan) -> Generator[Part, None, None]:
        with open_file(self.source, self.inbox, scan.columns) as reader:
            yield Part(reader, _filter(scan))

    def _files(self, scan: Scan, files: Sequence[Arrival]) -> Generator[Part, None, None]:
        for turn, file in enumerate(files):
            with open_path(self.source, self.inbox, file.path, scan.columns) as reader:
                yield Part(reader, _filter(scan), file=_file_id(file), turn=turn)
            if not file.is_unchanged():
                raise TransientError(f"{file.path} changed while it was being read.")


def _filter(scan: Scan) -> And:
    return And(tuple(conditions(And((scan.plan.filter, any_of(scan.filters))))))


def _file_id(file: Arrival) -> int:
    return int.from_bytes(sha256(file.path.encode()).digest()[:8], signed=True)
