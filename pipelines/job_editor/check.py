"""The editor of the job type Check."""

from pipelines.job_editor.action_fields import (
    Fields,
    Keys,
    choice,
    connection_field,
    part,
    picked,
    register_action,
    sql_field,
    table_field,
    text,
    timeout_fields,
)
from pipelines.job_editor.region import entered_region, opening_region, region_fields
from pipelines.jobs.check import CheckJob
from pipelines.spec import Pipeline

_KINDS = {
    "total": "A table's total",
    "value": "The value of a query",
    "return_no_rows": "That a query returns no rows",
    "be_true": "That a query is true",
}
_COMPARED = ("total", "value")


def _subject(_: Pipeline) -> Fields:
    return {"connection": connection_field(), "_kind": choice("What to check", _KINDS)}


def _total(_: Pipeline) -> Fields:
    return {"table": table_field(), "amount": picked("Amount", "pipelines:job_columns", "The number of rows")}


def _query(_: Pipeline) -> Fields:
    return {"query": sql_field("Query", "select entity from balances\ngroup by entity having sum(amount) <> 0")}


def _comparison(_: Pipeline) -> Fields:
    return {
        "must": choice("It must", {"equal": "Equal", "be_at_least": "Be at least", "be_at_most": "Be at most"}),
        "_against": choice("Compared with", {"value": "A value", "query": "A second query"}),
    }


def _value(_: Pipeline) -> Fields:
    return {"value": text("Expected value", "1234.50, or $NAME", needed="Enter the value to compare with.")}


def _other_query(_: Pipeline) -> Fields:
    return {
        "other_connection": connection_field("Database of the second query", "The same"),
        "other_query": sql_field("Second query", "select sum(amount) from ledger", rows=3),
    }


def _failure(pipeline: Pipeline) -> Fields:
    return {"on_failure": choice("If it does not hold", {"stop": "Fail", "warn": "Warn"}), **timeout_fields(pipeline)}


def _opening(job: CheckJob) -> Keys:
    kind = "total" if job.table else job.must if job.must in _KINDS else "value"
    return opening_region(job) | {"_kind": kind, "_against": "query" if job.other_query else "value"}


register_action(
    "check",
    "Check",
    "checklist",
    part(_subject),
    part(_total, _kind="total"),
    part(region_fields, _kind="total"),
    part(_query, _kind=("value", "return_no_rows", "be_true")),
    part(_comparison, _kind=_COMPARED),
    part(_value, _kind=_COMPARED, _against="value"),
    part(_other_query, _kind=_COMPARED, _against="query"),
    part(lambda _: {"tolerance": text("Tolerance", "0")}, _kind=_COMPARED),
    part(_failure),
    opening=_opening,
    entered=lambda keys: {"must": keys["_kind"]} | entered_region(keys),
)
