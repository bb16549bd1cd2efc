"""The job type Check."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Literal

from connections.spec import ConnectionName
from console.errors import RefusedError
from console.kinds import Name
from integrations.check_spec import plain_number
from pipelines.jobs.checking import COMPARISONS, CheckData, Must, Total
from pipelines.jobs.database_job import (
    DEFAULT_TIMEOUT,
    Sql,
    Timeout,
    bound_query,
    check_connection,
    check_query,
    postgresql,
    quoting_notes,
)
from pipelines.jobs.job import register
from pipelines.jobs.region_job import RegionJob
from pipelines.variable_text import filled, names_in
from runs.runnables import StepPlan


@register
class CheckJob(RegionJob, frozen=True, kw_only=True, tag="check"):
    query: Sql | None = None
    amount: Name | None = None
    must: Must
    value: str | None = None
    other_query: Sql | None = None
    other_connection: ConnectionName | None = None
    tolerance: str | None = None
    on_failure: Literal["stop", "warn"] = "stop"
    timeout: Timeout = DEFAULT_TIMEOUT

    @property
    def subject(self) -> str:
        return f"Check {self.table or 'a query'}"

    @property
    def requirement(self) -> str:
        """To follow "must"."""
        other = "a second query" if self.other_query else self.value
        return " ".join(filter(None, (self.must.replace("_", " "), other, self.tolerance and f"± {self.tolerance}")))

    def texts(self) -> list[tuple[str, str | None]]:
        return [*super().texts(), ("value", self.value), ("tolerance", self.tolerance)]

    def scripts(self) -> list[tuple[str, str | None]]:
        return [("query", self.query), ("other_query", self.other_query)]

    def check(self) -> None:
        super().check()
        if bool(self.query) == bool(self.table):
            raise RefusedError("A check looks at either a query or a table's total.", "query")
        if self.query and (self.amount or self.region or self.period_column):
            raise RefusedError("An amount, a region and periods apply only to a table's total.", "query")
        for field, script in self.scripts():
            if script:
                check_query(script, field)
        if self.must not in COMPARISONS:
            if self.table:
                raise RefusedError("A table's total must be compared with a value or a second query.", "must")
            if self.value or self.other_query or self.tolerance:
                raise RefusedError("A value, a second query and a tolerance apply only to a comparison.", "must")
        elif bool(self.value) == bool(self.other_query):
            raise RefusedError("A comparison needs either a value or a second query.", "value")
        if self.other_connection and not self.other_query:
            raise RefusedError("This applies only to a second query.", "other_connection")
        if not names_in(self.tolerance or ""):
            self._tolerance({})
        if not names_in(self.value or ""):
            self._value({})

    def check_with(self, variables: Mapping[str, str]) -> None:
        check_connection(self.connection)
        check_connection(self.other_connection or self.connection, "other_connection")

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        action = CheckData(
            connection=postgresql(self.connection),
            query=bound_query(self.query, variables) if self.query else None,
            total=Total(self.table, self.amount, self.planned_region(variables)) if self.table else None,
            must=self.must,
            value=self._value(variables),
            other_connection=postgresql(self.other_connection or self.connection),
            other_query=bound_query(self.other_query, variables) if self.other_query else None,
            tolerance=self._tolerance(variables),
            only_warns=self.on_failure == "warn",
            timeout=self.timeout,
        )
        notes = quoting_notes(variables, self.query, self.other_query)
        return StepPlan(self.id, self.shown_title, action=action, notes=notes)

    def _value(self, variables: Mapping[str, str]) -> str | None:
        value = self.value and filled(self.value, variables)
        if value and (self.table or self.tolerance or self.must != "equal"):
            plain_number(value, "The value to compare with")
        return value

    def _tolerance(self, variables: Mapping[str, str]) -> Decimal:
        if (tolerance := plain_number(filled(self.tolerance or "0", variables), "The tolerance")) < 0:
            raise RefusedError("The tolerance cannot be negative.", "tolerance")
        return tolerance
