"""The editor of the job type Clear."""

from pipelines.job_editor.action_fields import (
    Fields,
    Keys,
    choice,
    connection_field,
    part,
    register_action,
    switch,
    table_field,
)
from pipelines.job_editor.region import entered_region, opening_region, region_fields
from pipelines.jobs.clear import ClearJob
from pipelines.spec import Pipeline


def _table(_: Pipeline) -> Fields:
    clears = choice("What to clear", {"region": "A region", "all": "Every row of the table"})
    return {"connection": connection_field(), "table": table_field(), "_clears": clears}


def _commit(_: Pipeline) -> Fields:
    hint = "If that load fails, the old rows stay. It must be the next card here, and load this table."
    return {"with_next_load": switch("Commit together with the next load", hint)}


def _opening(job: ClearJob) -> Keys:
    return opening_region(job) | {"_clears": "all" if job.region == "all" else "region"}


def _entered(keys: Keys) -> Keys:
    return keys | {"region": "all"} if keys["_clears"] == "all" else entered_region(keys)


register_action(
    "clear",
    "Clear",
    "eraser",
    part(_table),
    part(region_fields, _clears="region"),
    part(_commit),
    opening=_opening,
    entered=_entered,
)
