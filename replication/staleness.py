"""Tells whoever reads a replicated table that it lacks changes of its source."""

from collections.abc import Iterator

from console import definitions
from console.models import Definition
from engine.sources import TableSource
from engine.tally import counted
from replication.measuring import measure_now
from replication.models import Phase
from replication.running import Replicate
from replication.spec import REPLICATION, place_of, writer_of
from replication.state import state_of
from runs.models import Load
from runs.pages.wording import duration

MOST_LAG = 300  # seconds


def staleness(source: TableSource, run: int | None) -> Iterator[str]:
    """Of the replication that writes the table, and of those that feed that one."""
    place, chain = (source.database.place, source.table.removeprefix("public.")), list[str]()
    while not source.query and (replication := writer_of(place, besides=chain)):
        if trouble := _trouble(definitions.find(REPLICATION, replication.name), run):
            yield f'The rows of {source.table} may be out of date: the replication "{replication.name}" {trouble}.'
        chain.append(replication.name)
        place = place_of(replication.source)


def _trouble(definition: Definition, run: int | None) -> str:
    is_unmeasured = measure_now(definition)
    state = state_of(definition)
    if state.problem:
        return "is held up by a problem"
    if state.phase != Phase.FOLLOWING:
        return "has a load to finish"
    if is_unmeasured:
        return "cannot look at its source"
    waiting = f"with {counted(state.backlog, 'change')} waiting"
    if state.backlog and not (state.is_started or _is_run_by(definition, run)):
        return f"is paused, {waiting}"
    return f"is {duration(state.lag)} behind, {waiting}" if state.backlog and state.lag > MOST_LAG else ""


def _is_run_by(definition: Definition, run: int | None) -> bool:
    """A pipeline that catches up first leaves a busy source with a few new changes, every time."""
    return Load.objects.filter(step__run=run, action=Replicate.__name__, sealed_plan__pk=definition.pk).exists()
