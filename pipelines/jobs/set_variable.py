"""The job type Set variable, and the stand-in for a job that waits for its value."""

from collections.abc import Mapping
from typing import ClassVar

from connections.spec import ConnectionName
from console.errors import RefusedError
from engine.errors import LoadError
from engine.outcome import Outcome
from engine.postgres.queries import Query, read_only
from engine.postgres.statements import Statement
from engine.sources import Database
from pipelines.jobs.database_job import (
    DEFAULT_TIMEOUT,
    PREVIEW_TIMEOUT,
    Sql,
    Timeout,
    bound_query,
    check_connection,
    check_query,
    postgresql,
    quoting_notes,
    with_values,
)
from pipelines.jobs.job import SET_BY_JOB, WITHIN, Job, register
from pipelines.variable_text import check_name, filled
from pipelines.variables import MAX_VALUE_CHARACTERS
from runs import actions
from runs.actions import Action, Doing
from runs.runnables import COMMON_VARIABLES, StepPlan


@actions.register
class SetVariable(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Set variable"
    sets_variables: ClassVar[bool] = True
    has_preview: ClassVar[bool] = True

    name: str
    stored_as: str
    value: str = ""
    connection: Database | None = None
    query: Statement | None = None
    timeout: int = DEFAULT_TIMEOUT

    @property
    def database(self) -> Database | None:
        return self.connection

    @property
    def description(self) -> str:
        if self.connection and self.query:
            return with_values(f'Sets ${self.name} to the value of a query in "{self.connection.name}".', self.query)
        return f"Sets ${self.name} for the jobs after it."

    def preview(self) -> str:
        return f'${self.name} would be "{self._value("splitdeck", min(self.timeout, PREVIEW_TIMEOUT))[:200]}".'

    def perform(self, doing: Doing) -> Outcome:
        value = self._value(doing.label, self.timeout)
        return Outcome(summary=f'${self.name} is "{value[:200]}".', variables={self.stored_as: value})

    def _value(self, label: str, seconds: int) -> str:
        value: str | None = self.value
        if self.connection and self.query:
            with read_only(self.connection, label) as session:
                value = Query(session, self.query, seconds).only_value()
        if not value:
            raise LoadError(
                f"The query gives {'NULL' if value is None else 'an empty text'}, so ${self.name} is not set."
            )
        if len(value) > MAX_VALUE_CHARACTERS:
            raise LoadError(f"A variable holds at most {MAX_VALUE_CHARACTERS:,} characters, and this is longer.")
        return value


@actions.register
class AwaitVariable(Action, frozen=True, kw_only=True):
    """The real job takes its place as soon as the variable is set, so this is performed only if it never was."""

    title: ClassVar[str] = "A job that needs a variable"

    name: str
    setter: str

    @property
    def description(self) -> str:
        return f'It is planned once "{self.setter}" has set ${self.name}.'

    def perform(self, doing: Doing) -> Outcome:
        raise LoadError(f'It needs ${self.name}, which "{self.setter}" has not set in this run.')


@register
class SetVariableJob(Job, frozen=True, kw_only=True, tag="set_variable"):
    variable: str
    value: str | None = None
    connection: ConnectionName | None = None
    query: Sql | None = None
    timeout: Timeout = DEFAULT_TIMEOUT

    @property
    def subject(self) -> str:
        return f"Set {self.variable}"

    def stored_as(self, variables: Mapping[str, str]) -> str:
        """Each card has a name of its own among the run's variables, so that only the jobs after it see its value."""
        return f"{SET_BY_JOB}{variables.get(WITHIN, '')}{self.id} {self.variable}"

    def texts(self) -> list[tuple[str, str | None]]:
        return [("value", self.value)]

    def scripts(self) -> list[tuple[str, str | None]]:
        return [("query", self.query)]

    def check(self) -> None:
        check_name(self.variable, "variable")
        if self.variable in COMMON_VARIABLES:
            raise RefusedError(f"{self.variable} belongs to the whole run, so a job cannot set it.", "variable")
        if bool(self.value) == bool(self.query):
            raise RefusedError("A variable is set to either a value or the result of a query.", "value")
        if self.query:
            check_query(self.query, "query")
        elif self.connection or self.timeout != DEFAULT_TIMEOUT:
            raise RefusedError("A connection and a timeout apply only to a query.", "connection")

    def check_with(self, variables: Mapping[str, str]) -> None:
        if self.query:
            check_connection(self.connection)

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        action = SetVariable(
            name=self.variable,
            stored_as=self.stored_as(variables),
            value=filled(self.value or "", variables),
            connection=postgresql(self.connection) if self.query else None,
            query=bound_query(self.query, variables) if self.query else None,
            timeout=self.timeout,
        )
        return StepPlan(self.id, self.shown_title, action=action, notes=quoting_notes(variables, self.query))
