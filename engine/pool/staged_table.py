"""One table's staged rows while they are published: those of unwanted files are taken out, and the counts follow."""

from collections.abc import Sequence
from decimal import Decimal

from psycopg import sql

from engine.layout import LINE, LINES_PER_FILE, MEMBER, Field
from engine.plan import LoadPlan
from engine.pool.judging import POSITION
from engine.pool.layouts import TableLayout
from engine.pool.ledger import Ledger, is_of
from engine.pool.plans import skips_loaded_files, source_of
from engine.pool.shares import Shares
from engine.pool.sharing import FILE, Sharing
from engine.pool.targets import Replaced, rows_with
from engine.pool.worklist import Worklist
from engine.postgres.catalog import Table
from engine.postgres.folding import Rows
from engine.postgres.publishing import staged_rows, verified_totals
from engine.postgres.regions import NO_ROW, same_key
from engine.postgres.session import compose, each
from engine.splitting import Child
from engine.tally import Tally, total

_UNWANTED = """
    with dropped as (
        delete from {staged} s using {files} w where w.position = {position} and w.state <> 'read'
        returning w.bundle, w.state = 'rejected' as is_rejected, {member} as member {amounts}
    )
    select bundle, member, is_rejected, count(*) {sums} from dropped s group by 1, 2, 3"""
_KNOWN_KEYS = """
    with known as (
        select distinct on (1) {position} as position, s.{line} % {lines} as line, concat_ws(', ', {key}) as key
        from {staged} s join {target} t on {same_key} where ({is_replaced}) is not true order by 1, 2
    )
    update {files} w set state = 'rejected',
        reason = path || ', line ' || line || ': Append cannot add the key ' || key
              || ', which ' || {name} || ' already has.'
    from known k where k.position = w.position and state = 'read' returning reason"""
_WITH_FILES = "(select s.*, w.id as {file} from {staged} s join {files} w on w.position = {position})"
_LOADED_BEFORE = """
    select w.id, count(l.id) > 0, bool_or(l.id <> w.id or not l.is_separable) from {files} w
    left join {ledger} l on {own} and l.path = w.path and l.state = 'loaded' and l.rows > 0
    where w.state = 'read' group by 1"""


class StagedTable:
    def __init__(
        self, work: Worklist, number: int, plan: LoadPlan, layout: TableLayout, children: Sequence[Sequence[Child]]
    ) -> None:
        """`children` are those of each bundle."""
        self.number, self.plan, self.layout, self._work = number, plan, layout, work
        self.target: Table | None = None
        self.changed: dict[str, Tally] = {}  # by child
        self._children = children

    def rows(self) -> Rows:
        return staged_rows(self._work.staging(self.number), self.plan, self.layout.staged, self._tally())

    def totals(self) -> dict[str, Decimal]:
        return {name: self._tally().totals.get(name, Decimal(0)) for name in self.plan.target.amounts}

    def verify(self) -> None:
        verified_totals(self.rows(), self._tally())
        self._work.session.execute(self._work.sql("analyze {files} (position, state, replaces)"))

    def drop_unwanted(self) -> None:
        """A rejected file's rows count as rejected, and a skipped one's as not read."""
        session, amounts = self._work.session, self.plan.target.amounts
        if not session.value(self._sql("select true from {files} where state <> 'read' and rows > 0 limit 1")):
            return
        aliases = [sql.Identifier(f"amount {at}") for at in range(len(amounts))]
        query = self._sql(
            _UNWANTED,
            member=sql.Identifier("s", MEMBER) if self.plan.split else sql.SQL("null::text"),
            amounts=sql.SQL("").join(
                compose(", s.{} as {}", sql.Identifier(name), alias)
                for name, alias in zip(amounts, aliases, strict=True)
            ),
            sums=sql.SQL("").join(compose(", coalesce(sum({}), 0)::numeric", alias) for alias in aliases),
        )
        owners = {(at, member): it for at, own in enumerate(self._children) for it in own for member in it.members}
        for bundle, member, is_rejected, count, *sums in session.execute(query).fetchall():
            child = owners[bundle, member]
            less = {name: amount.copy_negate() for name, amount in zip(amounts, sums, strict=True)}
            change = Tally(rejected=count, totals=less) if is_rejected else Tally(-count, totals=less)
            self.changed[child.name] = self.changed.get(child.name, child.tally) + change

    def reject_known_keys(self, replaced: Replaced | None) -> list[str]:
        """Returns the reasons of the files that have a key which Append cannot add."""
        if not (self.target and (key := self.plan.target.key)):
            return []
        query = self._sql(
            _KNOWN_KEYS,
            key=sql.SQL(", ").join(
                compose("""{} || ' = "' || s.{} || '"'""", sql.Literal(name), sql.Identifier(name)) for name in key
            ),
            is_replaced=rows_with(self.target, self.shares(replaced.ledger), replaced.ids) if replaced else NO_ROW,
            name=sql.Literal(self.target.name),
        )
        return [reason for (reason,) in self._work.session.execute(query)]

    def rows_to_share(self, ledger: Ledger) -> Rows:
        """In Quick mode. The rows to export, in such a way that each file can be taken out again."""
        shares, mode = self.shares(ledger), self.plan.mode
        if mode == "merge" and self.layout.has_file_id:
            return self._sealed_rows(shares)
        is_read = self._work.sql("h.file in (select id from {files} where state = 'read')")
        if skips_loaded_files(self.plan) and shares.exist():  # of a file that is loaded again, as its rows were gone
            shares.delete(is_read)
        elif mode == "replace":
            shares.seals.forget(is_read)
        staged = None if self.layout.has_file_id else self._sql(_WITH_FILES, file=FILE)
        return Sharing(shares, self.rows(), (), staged).begin()

    def shares(self, ledger: Ledger) -> Shares:
        return Shares(ledger, self.number, self.plan, self.target)

    def _sealed_rows(self, shares: Shares) -> Rows:
        """What a path has overwritten under another id, or without a record, stays unknown."""
        ledger, seals = shares.ledger, shares.seals
        files = ledger.run(ledger.sql(_LOADED_BEFORE, files=self._work.files)).fetchall()
        unsealed = seals.add(ids := [id_ for id_, *_ in files])
        seals.clear(is_of([id_ for id_, is_loaded, _ in files if not is_loaded]))
        adopted = [id_ for id_, is_loaded, _ in files if is_loaded and id_ in unsealed]
        rows = Sharing(shares, self.rows(), ids).begin(adopted)
        seals.give_up([id_ for id_, _, is_unknown in files if is_unknown])
        return rows

    def blank_paths(self) -> list[Field]:
        """Of XML, where a mistyped path reads as a missing element."""
        fields = [field for field in self.layout.fields if field.sources]
        if not (source_of(self.plan).record and fields and self._tally().loaded):
            return []
        filled = each("exists (select from s where s.{0} is not null)", [it.name for it in fields])
        found = self._work.session.row(self._sql("with s as not materialized (table {staged}) select {it}", it=filled))
        return [field for field, is_filled in zip(fields, found, strict=True) if not is_filled]

    def _tally(self) -> Tally:
        return total(self.changed.get(child.name, child.tally) for own in self._children for child in own)

    def _sql(self, template: str, **parts: sql.Composable) -> sql.Composed:
        return self._work.sql(
            template,
            staged=self._work.staging(self.number).table,
            target=self.target.identifier if self.target else sql.NULL,
            same_key=same_key(self.plan.target.key),
            position=POSITION,
            line=sql.Identifier(LINE),
            lines=sql.Literal(LINES_PER_FILE),
            **parts,
        )
