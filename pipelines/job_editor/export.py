"""The editor of the job type Export to file."""

from pipelines.job_editor.action_fields import (
    Fields,
    choice,
    connection_field,
    part,
    register_action,
    sql_field,
    switch,
    table_field,
    text,
    timeout_fields,
)
from pipelines.spec import Pipeline


def _source(_: Pipeline) -> Fields:
    source = choice("What to write", {"table": "A table or view", "query": "The rows of a query"})
    return {"connection": connection_field(), "_source": source}


def _file(_: Pipeline) -> Fields:
    hint = "A path in the inbox that ends in .csv, .xlsx or .parquet. It may hold $NAME."
    plain = "For programs: no byte order mark, and no apostrophe before text that looks like a formula."
    return {
        "file": text("To the file", "out/balances-$STARTPERIOD.xlsx", "Name the file.", hint),
        "overwrite": switch("Overwrite the file if it is there"),
        "plain_csv": switch("Plain CSV", plain),
    }


register_action(
    "export",
    "Export to file",
    "file-export",
    part(_source),
    part(lambda _: {"table": table_field()}, _source="table"),
    part(
        lambda _: {"query": sql_field("Query", "select * from balances\nwhere period = $STARTPERIOD")}, _source="query"
    ),
    part(_file),
    part(timeout_fields),
    opening=lambda job: {"_source": "query" if job.query else "table"},
)
