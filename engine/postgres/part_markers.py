"""The target's record of the children that a load has published ahead of the rest. It is written under the fence."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct
from psycopg import sql

from engine.outcome import Outcome
from engine.postgres.fence import Fence
from engine.postgres.holdings import as_json
from engine.postgres.staging import digest
from engine.splitting import Child


class Marker(Struct, frozen=True):
    child: Child
    epoch: int  # of the last plan that published it, or found it unchanged


class PartMarkers:
    def __init__(self, fence: Fence) -> None:
        self._fence, self._session = fence, fence.session

    def so_far(self) -> Outcome | None:
        """What all of the load's parts have done. None before the first."""
        stored = self._session.value(self._fence.sql("select partial from {schema}.loads where key = {key}"))
        return msgspec.convert(stored, Outcome) if stored else None

    def all(self) -> list[Marker]:
        found = self._session.execute(self._fence.sql("select marker from {schema}.parts where load = {key}"))
        return [msgspec.convert(marker, Marker) for (marker,) in found]

    def checksums(self, children: Sequence[Child]) -> dict[str, str]:
        """Of the rows that they had when they were published, by name."""
        names = {digest(child): child.name for child in children}
        query = "select child, checksum from {schema}.parts where load = {key} and child = any({children}::text[])"
        found = self._session.execute(self._fence.sql(query, children=sql.Literal(list(names))))
        return {names[child]: checksum for child, checksum in found}

    def mark(self, children: Sequence[Child], checksums: Mapping[str, str], so_far: Outcome) -> None:
        """Call in the transaction that published them."""
        epoch = self._fence.claim.epoch
        marked = {digest(child): (checksums[child.name], Marker(child, epoch)) for child in children}
        self._session.execute(
            self._fence.sql(
                """insert into {schema}.parts select {key}, key, value ->> 0, value -> 1 from jsonb_each({marked})
                   on conflict (load, child) do update set (checksum, marker) = (excluded.checksum, excluded.marker);
                   update {schema}.loads set partial = {so_far} where key = {key}""",
                marked=as_json(marked),
                so_far=as_json(so_far),
            )
        )

    def keep_only(self, children: Sequence[Child]) -> int:
        """A new plan may overwrite the rows of a child that it no longer has. Returns how many those are."""
        query = "delete from {schema}.parts where load = {key} and child <> all({children}::text[])"
        return self._session.execute(self._fence.sql(query, children=sql.Literal([*map(digest, children)]))).rowcount
