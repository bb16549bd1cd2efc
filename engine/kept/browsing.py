"""A selection of kept rows, for a page or a download. It may span loads whose columns differ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from psycopg import sql

from engine.errors import LoadError
from engine.kept.files import LINE_IN_FILE
from engine.kept.imports import Import, Side, described, read_from
from engine.kept.stretches import Share, Stretch, shares, surveyed
from engine.layout import LINES_PER_FILE
from engine.postgres.folding import COMMA
from engine.postgres.session import Session, compose
from engine.tally import exact_sum

FACTS = ("Row status", "Row problem", "Read from", "File line", "Exported")
LINES_A_STRETCH = 4096
FILES_A_STRETCH = 64
_STRETCH = compose(
    "(case when k.line < {0} then k.line / {1} else {0} + k.line / {2} end)",
    *map(sql.Literal, (LINES_PER_FILE, LINES_A_STRETCH, FILES_A_STRETCH * LINES_PER_FILE)),
)
_SPACES = sql.Literal(" \t\r\n\N{NO-BREAK SPACE}")


class KeptColumn(NamedTuple):
    side: Side
    name: str

    def __str__(self) -> str:
        return f"{self.side}:{self.name}"

    @property
    def title(self) -> str:
        if self.side == "input":
            return f"{self.name} before mapping"
        return f"Rule for {self.name}" if self.side == "rule" else f"{self.side.title()} {self.name}"


class Sum(NamedTuple):
    rows: int
    amounts: list[Decimal]


class KeptRow(NamedTuple):
    status: str
    origin: Import
    source: str  # its file, or its table
    line: int
    is_sent: bool
    problem: str | None
    values: dict[KeptColumn, str | None]


@dataclass(frozen=True)
class KeptSelection:
    session: Session
    schema: str
    imports: Mapping[UUID, Import]  # of the loads that hold the rows
    which: sql.Composable  # a condition on the kept row `k`
    is_sent: sql.Composable  # likewise
    amounts: Sequence[str]
    state: str = ""  # from `state_of_published`, if all those loads have published

    @cached_property
    def columns(self) -> list[KeptColumn]:
        newest_first = [*self.imports.values()][::-1]
        sides: tuple[Side, ...] = ("source", "input", "target", "rule")
        return [*{KeptColumn(side, name): 0 for side in sides for it in newest_first for name in it.names(side)}]

    def value(self, column: KeptColumn) -> sql.Composable:
        """Null in the rows of a load that lacks the column."""
        values = {
            load: kept.text(*column) for load, kept in self.imports.items() if column.name in kept.names(column.side)
        }
        value = self.by_load(values, sql.SQL("null::text"))
        return trimmed(value) if column.side == "input" else value

    def by_load(self, values: Mapping[UUID, sql.Composable], otherwise: sql.Composable) -> sql.Composable:
        listed = [values.get(load, otherwise) for load in self.imports] or [otherwise]
        if all(each == listed[0] for each in listed):
            return listed[0]
        cases = [compose("when {} then {} ", sql.Literal(load), value) for load, value in values.items()]
        return compose("case k.load {} else {} end", sql.Composed(cases), otherwise)

    def where(self, condition: sql.Composable) -> "KeptSelection":
        return replace(self, which=compose("{} and ({})", self.which, condition))

    def with_status(self, status: str) -> "KeptSelection":
        return self.where(compose("k.status = {}", sql.Literal(status)))

    def with_values(self, column: str, values: Sequence[str | None]) -> "KeptSelection":
        value = self.value(self._named(column))
        tests = [
            compose("{} is null", value) if it is None else compose("{} = {}", value, sql.Literal(it)) for it in values
        ]
        return self.where(sql.SQL(" or ").join(tests))

    def mentioning(self, text: str) -> "KeptSelection":
        cells = "concat_ws({0}, array_to_string(k.source || k.target[1:], {0}), k.problem)"
        return self.where(_contains(compose(cells, sql.Literal("\x1f")), text))

    def suggestions(self, column: str, search: str, limit: int) -> list[str]:
        value = self.value(self._named(column))
        query = self.where(_contains(value, search)).select(compose("distinct {}", value))
        return [found for (found,) in self.session.execute(query + compose(" order by 1 limit {}", sql.Literal(limit)))]

    def select(self, *values: sql.Composable) -> sql.Composed:
        query = "select {} from {}.kept_rows k where {}"
        return compose(query, COMMA.join(values), sql.Identifier(self.schema), self.which)

    @property
    def sums(self) -> sql.Composed:
        """Of the amounts that could be read."""
        values = [self.value(KeptColumn("target", name)) for name in self.amounts]
        return compose(
            "array[{}]::numeric[]", COMMA.join(compose("coalesce(sum({}::numeric), 0)", it) for it in values)
        )

    @cached_property
    def _stretches(self) -> list[Stretch]:
        query = self.select(
            compose("origin, batch, {}, status, count(*)", _STRETCH),
            self.sums,
            sql.SQL("count(unmapped), min(ctid)::text, max(ctid)::text"),
        )
        return surveyed(self.session, query + sql.SQL(" group by 1, 2, 3, 4"), self.state)

    def total(self, status: str = "") -> Sum:
        stretches = [each for each in self._stretches if status in ("", each.status)]
        amounts = [exact_sum(each.amounts[at] for each in stretches) for at in range(len(self.amounts))]
        return Sum(sum(each.rows for each in stretches), amounts)

    @property
    def unmapped_rows(self) -> int:
        return sum(each.unmapped for each in self._stretches)

    def rows(self, status: str, offset: int, limit: int) -> list[KeptRow]:
        """In the order of their import."""
        stretches = [each for each in self._stretches if status in ("", each.status)]
        if not (taken := list(shares(stretches, [*self._origins], offset, limit))):
            return []
        page = sql.SQL(" union all ").join(map((self.with_status(status) if status else self)._addresses, taken))
        found = replace(self, which=compose("k.ctid = any(array({}))", page)).select(
            compose("status, origin, {}, {}, {}, problem", self._source, LINE_IN_FILE, self.is_sent),
            *map(self.value, self.columns),
        )
        return [
            KeptRow(
                status,
                self._origins[origin],
                source,
                line,
                is_sent,
                problem,
                dict(zip(self.columns, values, strict=True)),
            )
            for status, origin, source, line, is_sent, problem, *values in self.session.execute(
                found + compose(" order by {}", self._order())
            )
        ]

    def _addresses(self, share: Share) -> sql.Composed:
        origin, batch, number, *_ = share.stretches[0]
        firsts, lasts = ([sql.Literal(getattr(it, end)) for it in share.stretches] for end in ("first", "last"))
        own = compose(
            "k.ctid between least({}::tid) and greatest({}::tid) and k.origin = {} and k.batch = {} and {} = {}",
            sql.SQL("::tid, ").join(firsts),
            sql.SQL("::tid, ").join(lasts),
            sql.Literal(origin),
            sql.Literal(batch),
            _STRETCH,
            sql.Literal(number),
        )
        query = "({} order by k.line, k.ctid offset {} limit {})"
        return compose(query, self.where(own).select(sql.SQL("k.ctid")), *map(sql.Literal, share[1:]))

    def listing(
        self, status: str, columns: Sequence[KeptColumn], guard: Callable[[sql.Composable], sql.Composable]
    ) -> sql.Composed:
        """The query for the columns, followed by those of FACTS. Users' texts go through `guard`."""
        files = sql.Literal([origin for origin, kept in self._origins.items() if kept.file])
        query = (self.with_status(status) if status else self).select(
            *(guard(self.value(column)) for column in columns),
            sql.SQL("status"),
            guard(sql.SQL("problem")),
            guard(self._source),
            compose("case when origin = any({}::uuid[]) then {} end", files, LINE_IN_FILE),
            compose("case when {} then 'yes' else 'no' end", self.is_sent),
        )
        return query + compose(" order by {}", self._order())

    @cached_property
    def _origins(self) -> dict[UUID, Import]:
        return described(self.session, self.schema, {each.origin for each in self._stretches})

    @property
    def _source(self) -> sql.Composable:
        labels = sql.Literal([kept.label for kept in self._origins.values()])
        return read_from(self.schema, compose("({}::text[])[{}]", labels, self._rank), self._origins.values())

    @property
    def _rank(self) -> sql.Composed:
        return compose("array_position({}::uuid[], k.origin)", sql.Literal([*self._origins]))

    def _order(self) -> sql.Composed:
        keys = [self._rank] * (len(self._origins) > 1) + [compose(key) for key in ("k.batch", "k.line", "k.ctid")]
        return COMMA.join(keys)

    def _named(self, column: str) -> KeptColumn:
        if found := next((each for each in self.columns if str(each) == column), None):
            return found
        raise LoadError(f'These rows have no column "{column}".')


def trimmed(value: sql.Composable) -> sql.Composed:
    """As mapping rules see it."""
    return compose("nullif(btrim({}, {}), '')", value, _SPACES)


def _contains(value: sql.Composable, text: str) -> sql.Composed:
    return compose("strpos(lower({}), lower({})) > 0", value, sql.Literal(text))
