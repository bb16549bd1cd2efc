"""The ids that Standard mode's files have in the target.

Its ledgers come and go with each load, whereas what was sent stays. So each file that a period holds has a seal, which
names it by point of view, path and content, and whose `file` is the id that its rows carry. A path keeps its id when it
is imported again or corrected. In the SQL, `h` is a seal and `l` an entry of a period's ledger.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from psycopg import sql

from engine.kept import versions
from engine.kept.files import POSITION
from engine.kept.versions import Holdings, Part, ledger_of, point_of_view
from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.pool import journal
from engine.pool.ledger import Ledger, find_ledger, is_of, open_ledger
from engine.pool.plans import FILE_ID_FIELD, has_file_id, id_in_period, pov_key
from engine.pool.shares import Shares
from engine.pool.sharing import Sharing
from engine.postgres.catalog import Table, find_table
from engine.postgres.fence import Fence
from engine.postgres.folding import Rows
from engine.postgres.session import Session, compose
from engine.pov import Period

_IDS = sql.Identifier("pg_temp", "splitdeck_file_ids")
KEPT_FILE_ID = sql.Identifier("file id")
_STANDS = "exists (select from {ledger} l where {held} and (l.path, l.digest) = (h.path, h.digest))"
_UNSEALED = """
    select path, digest from {ledger} l where {held} and not exists (
        select from {seals} h where {of_period} and (l.path, l.digest) = (h.path, h.digest))
    group by 1, 2 order by min(at)"""
_SEAL = """
    insert into {seals} as h (ledger, target, load, pov, pov_key, checksum, file, path, digest)
    select {key}, 0, {undoable}, {pov}, {pov_key}, {checksum}, *
    from unnest({ids}::bigint[], {paths}::text[], {digests}::text[])
    on conflict (ledger, target, file) do update set digest = excluded.digest, checksum = h.checksum + {checksum}"""
_MAP = """
    insert into {ids} select distinct on (1, 2, 3) f.load, f.position, period, h.file
    from {ledger} l join {schema}.kept_files f using (load, path)
    join {seals} h on {of_period} and (l.path, l.digest) = (h.path, h.digest), unnest({spelled}::text[]) period
    where {held}"""
_IS_EMPTY = "checksum = 0 and not exists (select from {shares} s where s.ledger = h.ledger and s.file = h.file)"


class SentFiles:
    """Those of the plan's periods. Lives in a transaction that has locked the target, or in a preview's."""

    def __init__(self, fence: Fence, plan: LoadPlan, ledger: Ledger, target: Table | None) -> None:
        self._fence, self._plan, self._session, self.ledger = fence, plan, fence.session, ledger
        self.shares = Shares(ledger, 0, plan, target)
        self._periods = point_of_view(plan).periods

    def adopt(self, holdings: Holdings) -> None:
        """Files that were imported without a seal. If any was sent, nothing says what it did to the target."""
        for period in self._periods:
            if unsealed := self._unsealed(period, parts := holdings[period.name]):
                query = "select true from {schema}.kept_rows k where {held} and was_sent limit 1"
                is_sent = any(part.is_sent for part in parts)
                is_sent = is_sent or self._session.value(self._fence.sql(query, held=versions.among(parts)))
                self._seal(period, parts, unsealed, is_known=not is_sent)

    def admit(self, holdings: Holdings) -> None:
        """The files that the periods hold after an import."""
        for period in self._periods:
            parts = holdings[period.name]
            self._seal(period, parts, self._unsealed(period, parts), is_known=True)
            self.shares.seals.forget(self._sql(f"{{of_period}} and {_IS_EMPTY} and not {_STANDS}", period, parts))

    def ids_of(self, holdings: Holdings, paths: Collection[str], digest: str | None = None) -> dict[str, list[int]]:
        """By path. With `digest`, other deliveries that still stand under that path are left out."""
        query = f"""select path, file from {{seals}} h where {{of_period}} and path = any({{paths}}::text[])
                    and ({{digest}}::text is null or digest = {{digest}} or not {_STANDS})"""
        found: dict[str, list[int]] = {}
        values = {"paths": sql.Literal(list(paths)), "digest": sql.Literal(digest)}
        for period in self._periods:
            for path, id_ in self.ledger.run(self._sql(query, period, holdings[period.name], **values)):
                found.setdefault(path, []).append(id_)
        return found

    def carried_by(self, staged: Rows) -> Rows:
        """The staged rows with a column for their ids, if the target takes them."""
        target = self.shares.target
        if FILE_ID in staged.names or not staged.file or (target and not has_file_id(target)):
            return staged
        self._session.execute(compose("alter table {} add column {} bigint", staged.table, sql.Identifier(FILE_ID)))
        return replace(staged, fields=(*staged.fields, FILE_ID_FIELD))

    def are_staged(self, holdings: Holdings) -> bool:
        """Whether the files of this load got their right ids when they were read."""
        query = """select h.path, h.file from {ledger} l join {seals} h using (path, digest)
                   where {held} and {of_period} and l.load = {undoable}"""
        period = self._periods[0]
        own = self.ledger.run(self._sql(query, period, holdings[period.name]))
        return len(self._periods) == 1 and all(id_ == id_in_period(self._plan, period, path) for path, id_ in own)

    def kept_ids(self, holdings: Holdings) -> sql.Composed:
        """A join that gives the kept row `k` its KEPT_FILE_ID."""
        columns = '"file origin" uuid, "file position" bigint, "file period" text, "file id" bigint'
        self._session.execute(compose(f"create temp table {{}} ({columns}) on commit drop", _IDS))
        for period in self._periods:
            spelled = sql.Literal(list({part.period for part in holdings[period.name]}))
            self.ledger.run(self._sql(_MAP, period, holdings[period.name], ids=_IDS, spelled=spelled))
        self._session.execute(compose("analyze {}", _IDS))
        join = 'left join {} on ("file origin", "file position", "file period") = (k.origin, {}, k.period)'
        return compose(join, _IDS, POSITION)

    def sending(self, rows: Rows) -> Rows:
        """The rows to export, in such a way that each file can be taken out again."""
        query = "select file from {seals} h where {of_period}"
        sealed = [id_ for period in self._periods for (id_,) in self._session.execute(self._sql(query, period, ()))]
        if FILE_ID_FIELD in rows.fields:
            return Sharing(self.shares, rows, sealed).begin()
        if rows.count:
            self.shares.seals.give_up(sealed)
        return rows

    def _unsealed(self, period: Period, parts: Sequence[Part]) -> list[tuple[str, str]]:
        return self.ledger.run(self._sql(_UNSEALED, period, parts)).fetchall() if ledger_of(parts) else []

    def _seal(self, period: Period, parts: Sequence[Part], files: Sequence[tuple[str, str]], is_known: bool) -> None:
        """A further delivery under a path that stands gets an id of its own."""
        if not files:
            return
        standing = self._sql(f"select file from {{seals}} h where {{of_period}} and {_STANDS}", period, parts)
        taken, ids = {id_ for (id_,) in self.ledger.run(standing)}, []
        for path, digest in files:
            id_ = id_in_period(self._plan, period, path)
            ids.append(id_ := id_in_period(self._plan, period, path, digest) if id_ in taken else id_)
            taken.add(id_)
        journal.save(self.ledger, "seals", is_of(ids))
        paths, digests = (sql.Literal(list(values)) for values in zip(*files, strict=True))
        checksum = sql.SQL("0" if is_known else "null::numeric")
        self._session.execute(
            self._sql(_SEAL, period, parts, ids=sql.Literal(ids), paths=paths, digests=digests, checksum=checksum)
        )

    def _sql(self, template: str, period: Period, parts: Sequence[Part], **more: sql.Composable) -> sql.Composed:
        """A renaming keeps a definition's key, and a home that is rebuilt from an export keeps its name."""
        name = sql.Literal(f"{point_of_view(self._plan).category}, {period.name}")
        key, ledger = sql.Literal(pov_key(self._plan, period)), sql.Literal(self.ledger.key)
        return self.ledger.sql(
            template,
            of_period=compose("h.ledger = {} and h.target = 0 and (h.pov = {} or h.pov_key = {})", ledger, name, key),
            held=compose("l.ledger = {}::uuid and l.state = 'loaded'", sql.Literal(ledger_of(parts))),
            pov=name,
            pov_key=key,
            **more,
        )


def sent_files(fence: Fence, plan: LoadPlan, before: Holdings, after: Holdings) -> SentFiles | None:
    """For a load that is publishing, if its periods hold pooled files or did."""
    if not any(ledger_of(parts) for holdings in (before, after) for parts in holdings.values()):
        return None
    session = fence.session
    target = find_table(session, plan.target.table)
    key = (find_ledger(session, plan, target) or open_ledger(session, plan, target)).key
    sent = SentFiles(fence, plan, Ledger(session, key, undoable_load=fence.claim.load), target)
    journal.forget_settled(sent.ledger)
    sent.adopt(before)
    sent.admit(after)
    return sent


def named_by(session: Session, plan: LoadPlan, id_: str) -> tuple[str, str] | None:
    """The key of the point of view, and the path, of the file whose rows carry this id."""
    if not (id_.strip().isdecimal() and (ledger := find_ledger(session, plan, find_table(session, plan.target.table)))):
        return None
    query = "select pov_key, path from {seals} where ledger = {key} and file::text = {id} and path is not null"
    return session.execute(ledger.sql(query, id=sql.Literal(id_.strip()))).fetchone()
