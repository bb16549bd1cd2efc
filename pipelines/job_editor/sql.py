"""The editor of the job type SQL statement."""

from pipelines.job_editor.action_fields import (
    Fields,
    connection_field,
    part,
    register_action,
    sql_field,
    timeout_fields,
)
from pipelines.spec import Pipeline


def _statement(_: Pipeline) -> Fields:
    example = "update periods set closed = true\nwhere name = $STARTPERIOD"
    return {"connection": connection_field(), "statement": sql_field("Statement", example, rows=10)}


register_action("sql", "SQL statement", "code", part(_statement), part(timeout_fields))
