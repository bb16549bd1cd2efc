"""The queries of a comparison. Equal rows have equal digests, whatever the server's encoding, collation or settings."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from psycopg import sql

from engine.postgres.session import Session, compose, each

PACKAGE_ROWS = 5000
SHOWN_LENGTH = 120

Packages = Generator[list[Any], None, None]


def texts(values: Iterable[sql.Composable]) -> sql.Composed:
    spelled = (compose('({})::text collate "C"', value) for value in values)
    return compose("array[{}]::text[]", sql.SQL(", ").join(spelled))


@dataclass(frozen=True)
class Side:
    """The source or the target, under a snapshot. Rows fall into 256 buckets by the digest of their key."""

    session: Session
    relation: sql.Composable
    values: dict[str, sql.Composed]  # each column, in a type that both sides know
    key: dict[str, sql.Composed]  # each column of the key, as the log takes it

    def checksums(self, number: sql.Composable, asked: Sequence[str] = ()) -> Packages:
        """Packages of range number, texts of the `asked` columns, bucket, rows and total.
        `number` gives a row's range, or NULL to leave it out."""
        query = """select {number}, {asked}, left({key}, 2), count(*), sum(('x' || left({row}, 15))::bit(60)::bigint)
                   from {relation} where {number} is not null group by 1, 2, 3"""
        return self._packages(query, number=number, asked=texts(map(sql.Identifier, asked)))

    def digests(
        self, buckets: list[str], number: sql.Composable, asked: Sequence[str] = (), every_row: bool = False
    ) -> Packages:
        """Packages of key digest, row digest, range number, texts of the `asked` columns, and key."""
        query = """select {key} collate "C", {row}, {number}, {asked}, {spelled} from {relation}
                   where ({every_row} or {number} is not null) and left({key}, 2) = any({buckets}) order by 1"""
        return self._packages(
            query,
            number=number,
            asked=texts(map(sql.Identifier, asked)),
            spelled=texts(self.key.values()),
            every_row=sql.Literal(every_row),
            buckets=sql.Literal(buckets),
        )

    def key_digests(self, buckets: list[str]) -> Packages:
        query = 'select distinct {key} collate "C" from {relation} where left({key}, 2) = any({buckets}) order by 1'
        return self._packages(query, buckets=sql.Literal(buckets))

    def rows(self, keys: Sequence[Sequence[str]]) -> dict[str, tuple[list[str | None], list[str | None]]]:
        """By key digest: the start of each value, and the digest of each."""
        if not keys:
            return {}
        query = self._sql(
            "select {key}, {starts}, {digests} from {relation} where ({names}) in ({listed})",
            starts=texts(compose("left({}::text, {})", it, sql.Literal(SHOWN_LENGTH)) for it in self.values.values()),
            digests=texts(_digest([value]) for value in self.values.values()),
            names=each("{0}", self.key),
            listed=sql.SQL(", ").join(compose("({})", sql.SQL(", ").join(map(sql.Literal, key))) for key in keys),
        )
        return {key: (starts, digests) for key, starts, digests in self.session.execute(query)}

    def _packages(self, template: str, **parts: sql.Composable) -> Packages:
        # The cursor stays on the server, so the session can answer other questions between two packages.
        with self.session.cursor(f"compared_{uuid4().hex}") as cursor:
            cursor.execute(self._sql(template, **parts))
            while package := cursor.fetchmany(PACKAGE_ROWS):
                yield package

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        key, row = _digest(self.values[name] for name in self.key), _digest(self.values.values())
        return compose(template, key=key, row=row, relation=self.relation, **parts)


def _digest(values: Iterable[sql.Composable]) -> sql.Composed:
    return compose("md5(convert_to({}::text, 'UTF8'))", texts(values))
