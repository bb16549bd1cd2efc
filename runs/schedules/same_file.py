"""Keeps a schedule from loading one period's file into the next, when the new file has not come in time."""

import hashlib
from contextlib import suppress

from django.conf import settings

from console import definitions
from console.errors import RefusedError
from engine.expressions import variables_in
from engine.inbox import find_files, is_pattern
from engine.plan import LoadPlan
from engine.sources import FileSource
from runs.leases import Lease
from runs.models import Load
from runs.schedules.models import Turn
from runs.schedules.spec import SCHEDULE


def file_and_period(plan: LoadPlan) -> tuple[str, str] | None:
    """If it reads one named file, whose rows take the run's period: its path, and that period or only its year."""
    source, pov = plan.source, plan.pov
    if not isinstance(source, FileSource) or not source.path or is_pattern(source.path):
        return None
    if source.label or (plan.pool and plan.pool.listed):  # an open batch's, which is moved once it has been loaded
        return None
    if not (pov and pov.periods) or pov.source_columns or (plan.standard and plan.standard.reads_kept_rows):
        return None
    used = {name for each in (plan, *plan.related) for column in each.columns for name in variables_in(column.value)}
    if plan.standard or "PERIOD" in used:
        return source.path, pov.periods[0].name
    return (source.path, pov.periods[0].year) if "YEAR" in used else None


def check_file_is_new(lease: Lease, plan: LoadPlan) -> None:
    """Every such load notes its file's content, since the last period may have been loaded by hand."""
    if not ((found := file_and_period(plan)) and (digest := _digest(found[0]))):
        return
    path, period = found
    with lease.held() as (_, task):
        task.load.file_digest = digest
        task.load.save(update_fields=["file_digest"])
    turn = Turn.objects.filter(run=lease.run_id).select_related("schedule").first()
    if not turn or definitions.read(SCHEDULE, turn.schedule).allow_same_file:
        return
    alike = Load.objects.filter(sealed_plan__identity=plan.identity, file_digest=digest, outcome__rows__gt=0)
    earlier = alike.filter(undone_at=None).exclude(step__run=lease.run_id).order_by("pk")
    assert plan.pov
    loaded = list(earlier.values_list("step__run", "sealed_plan__pov__periods__0"))
    own = plan.pov.periods[0]
    # A renamed period keeps its identity.
    key, wanted, shown = ("identity", own.identity, "name") if period == own.name else ("year", own.year, "year")
    if loaded and all(other[key] != wanted for _, other in loaded):
        run, other = loaded[-1]
        raise RefusedError(
            f'"{path}" holds just what run {run} loaded into {other[shown]}, so it was not loaded into {period}. '
            "Put the new file into the inbox, and retry. If the figures really are the same, start a run by hand, or "
            "let the schedule load an unchanged file (allow_same_file)."
        )


def _digest(path: str) -> str:
    """Empty if there is no one file to read, which the load itself then explains."""
    with suppress(OSError):
        if len(files := find_files(settings.INBOX, path)) == 1:
            with files[0].open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
