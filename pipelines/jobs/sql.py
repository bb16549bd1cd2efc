"""The job type SQL statement."""

from collections.abc import Mapping
from typing import ClassVar

from connections.spec import ConnectionName
from console.errors import RefusedError, refusing
from engine.outcome import Outcome
from engine.postgres.queries import execute_all
from engine.postgres.session import Session
from engine.postgres.statements import Statement, statements
from engine.sources import Database
from engine.tally import counted
from pipelines.jobs.database_job import (
    DEFAULT_TIMEOUT,
    Sql,
    Timeout,
    check_connection,
    postgresql,
    quoting_notes,
    values_for,
    with_values,
)
from pipelines.jobs.job import Job, register
from runs import actions
from runs.actions import Action, Doing
from runs.runnables import StepPlan

_MAX_REPORTED = 10


@actions.register
class RunSql(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "SQL statement"

    connection: Database
    statements: tuple[Statement, ...]
    timeout: int

    @property
    def database(self) -> Database:
        return self.connection

    @property
    def description(self) -> str:
        what = "one statement" if len(self.statements) == 1 else f"{len(self.statements):,} statements"
        return with_values(f'Runs {what} in "{self.connection.name}", as one transaction.', *self.statements)

    def perform(self, doing: Doing) -> Outcome:
        return doing.once(self._execute)

    def _execute(self, session: Session) -> Outcome:
        done = execute_all(session, self.statements, self.timeout)
        said = [command if rows < 0 else f"{command}: {counted(rows)}" for command, rows in done]
        more = f" and {len(said) - _MAX_REPORTED:,} more" if len(said) > _MAX_REPORTED else ""
        return Outcome(summary=f"Committed. {'; '.join(said[:_MAX_REPORTED])}{more}.")


@register
class SqlJob(Job, frozen=True, kw_only=True, tag="sql"):
    connection: ConnectionName
    statement: Sql
    timeout: Timeout = DEFAULT_TIMEOUT

    @property
    def subject(self) -> str:
        return f"SQL in {self.connection}"

    def scripts(self) -> list[tuple[str, str | None]]:
        return [("statement", self.statement)]

    def check(self) -> None:
        with refusing("statement"):
            if not statements(self.statement, {}):
                raise RefusedError("This holds no statement.", "statement")

    def check_with(self, variables: Mapping[str, str]) -> None:
        check_connection(self.connection)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        bound = tuple(statements(self.statement, values_for(self.statement, variables)))
        action = RunSql(connection=postgresql(self.connection), statements=bound, timeout=self.timeout)
        return StepPlan(self.id, self.shown_title, action=action, notes=quoting_notes(variables, self.statement))
