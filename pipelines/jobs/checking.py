"""What a Check job does."""

from decimal import Decimal, localcontext
from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct
from psycopg import sql

from engine.errors import LoadError
from engine.outcome import Outcome
from engine.postgres.catalog import find_table
from engine.postgres.clears import rows_in
from engine.postgres.queries import Query, read_only
from engine.postgres.session import Session, compose, each
from engine.postgres.statements import Statement
from engine.regions import Region
from engine.sources import Database
from engine.tally import counted
from integrations.check_spec import plain_number
from integrations.region_spec import with_members
from pipelines.jobs.database_job import PREVIEW_TIMEOUT, with_values
from pipelines.jobs.region_job import in_words
from runs.actions import Action, Doing, register

Must = Literal["return_no_rows", "be_true", "equal", "be_at_least", "be_at_most"]
COMPARISONS = ("equal", "be_at_least", "be_at_most")
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS, _COUNTED_ROWS = 5, 8, 80, 10_000


class Total(Struct, frozen=True):
    table: str
    amount: str | None  # without one, the rows are counted
    region: Region

    def __str__(self) -> str:
        what = f"The total of {self.amount}" if self.amount else "The number of rows"
        return f"{what} in {self.table}{in_words(self.region)}"

    def query(self, session: Session) -> Statement:
        if not (table := find_table(session, self.table)):
            raise LoadError(f'There is no table {self.table} in "{session.name}".')
        if self.amount and self.amount not in table.columns:
            raise LoadError(f'{self.table} has no column "{self.amount}". It has: {", ".join(table.columns)}.')
        measure = each("coalesce(sum(t.{0}), 0)", [self.amount]) if self.amount else sql.SQL("count(*)")
        where = rows_in(with_members(self.region), table)
        return Statement(compose("select {} from {} t where {}", measure, table.identifier, where).as_string(session))


class _Value(NamedTuple):
    text: str | None
    is_number: bool

    def __str__(self) -> str:
        if self.text is None:
            return "NULL"
        return f"{Decimal(self.text):,f}" if self.is_number else f'"{self.text[:_SHOWN_CHARACTERS]}"'


@register
class CheckData(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Check"
    reads_results: ClassVar[bool] = True
    has_preview: ClassVar[bool] = True

    connection: Database
    query: Statement | None
    total: Total | None
    must: Must
    value: str | None
    other_connection: Database
    other_query: Statement | None
    tolerance: Decimal
    only_warns: bool
    timeout: int

    @property
    def database(self) -> Database:
        return self.connection

    @property
    def description(self) -> str:
        other = f' a query in "{self.other_connection.name}"' if self.other_query else f" {self.value or ''}".rstrip()
        subject = self.total or f'A query in "{self.connection.name}"'
        said = f"{subject} must {self.must.replace('_', ' ')}{other}{self._within}."
        return with_values(said, *filter(None, (self.query, self.other_query)))

    def preview(self) -> str:
        holds, finding = self._judged("splitdeck", min(self.timeout, PREVIEW_TIMEOUT))
        return f"It would {'pass' if holds else 'warn' if self.only_warns else 'fail'}. {finding}"

    def perform(self, doing: Doing) -> Outcome:
        holds, finding = self._judged(doing.label, self.timeout)
        if holds:
            return Outcome(summary=f"Passed. {finding}")
        if self.only_warns:
            return Outcome(summary="The check does not hold.", warnings=(finding,))
        raise LoadError(f"The check does not hold. {finding}")

    @property
    def _within(self) -> str:
        return f", within {self.tolerance:,f}" if self.tolerance else ""

    def _judged(self, label: str, seconds: int) -> tuple[bool, str]:
        with read_only(self.connection, label) as session:
            statement = self.total.query(session) if self.total else self.query
            assert statement
            query = Query(session, statement, seconds)
            if self.must == "return_no_rows":
                return _has_no_rows(query)
            found = _value(query)
            if self.must == "be_true":
                if query.columns[0].type != "bool":
                    raise LoadError(f"The query must give true or false, and it gives {found}.")
                return found.text == "true", f"The query gives {found.text or 'NULL'}."
            if not self.other_query:
                return self._compared(found, self._given(found))
            if self.other_connection.name == self.connection.name:
                return self._compared(found, _value(Query(session, self.other_query, seconds)))
        with read_only(self.other_connection, label) as session:
            return self._compared(found, _value(Query(session, self.other_query, seconds)))

    def _given(self, found: _Value) -> _Value:
        text = str(plain_number(self.value, "The value to compare with")) if found.is_number else self.value
        return _Value(text, found.is_number)

    def _compared(self, found: _Value, wanted: _Value) -> tuple[bool, str]:
        subject = f"{self.total} is" if self.total else "The query gives"
        other = f"the second query's {wanted}" if self.other_query else wanted
        said = f"{subject} {found}, and must {self.must.replace('_', ' ')} {other}{self._within}."
        if found.text is None or wanted.text is None:
            return False, said
        if not (found.is_number and wanted.is_number):
            if self.must != "equal" or self.tolerance:
                raise LoadError(f"{said} Only numbers can be compared in this way.")
            return found.text == wanted.text, said
        one, another = Decimal(found.text), Decimal(wanted.text)
        if not (one.is_finite() and another.is_finite()):
            return False, said
        with localcontext(prec=len(found.text) + len(wanted.text) + 700):  # enough for any two floats
            excess = one - another
            by = {"equal": abs(excess), "be_at_least": -excess, "be_at_most": excess}[self.must]
        return by <= self.tolerance, f"{said} The difference is {excess:,f}." if excess else said


def _value(query: Query) -> _Value:
    return _Value(query.only_value(), query.columns[0].is_number)


def _has_no_rows(query: Query) -> tuple[bool, str]:
    values = [compose("left({}, {})", text, sql.Literal(_SHOWN_CHARACTERS)) for text in query.texts[:_SHOWN_COLUMNS]]
    if not (rows := query.first(values, _COUNTED_ROWS + 1)):
        return True, "The query returns no rows."
    names = [column.name for column in query.columns]
    shown = "; ".join(
        ", ".join(f"{name} = {'NULL' if cell is None else cell}" for name, cell in zip(names, row, strict=False))
        for row in rows[:_SHOWN_ROWS]
    )
    count = f"more than {counted(_COUNTED_ROWS)}" if len(rows) > _COUNTED_ROWS else counted(len(rows))
    return False, f"The query returns {count}{', starting with' if len(rows) > _SHOWN_ROWS else ''}: {shown}."
