"""Lets the command line, schedules and pipelines run a replication once, and the coordinator keep it going."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import cast

from console import definitions
from console.errors import RefusedError
from engine.replication.faults import Remedy
from replication.control import REMEDIES
from replication.lock_waits import LockWatch
from replication.measuring import measure_now
from replication.removal import remove_abandoned
from replication.running import Replicate
from replication.spec import REPLICATION
from replication.staleness import staleness
from replication.state import state_of
from replication.watching import watch_sources
from runs.errands import DUTIES
from runs.runnables import STALENESS, Runnable, StepPlan, Variable, register

REMEDY = Variable(
    "REMEDY", "Remedy", "Each also brings the target in line.", REMEDIES, when_empty="None", operators_give="nothing"
)


def _steps(name: str, variables: Mapping[str, str]) -> StepPlan:
    remedy = variables.get(REMEDY.name, "").lower() or None
    if remedy and remedy not in REMEDIES:
        raise RefusedError(f'{REMEDY.name} is {" or ".join(REMEDIES)}, not "{remedy}".')
    action = Replicate(pk=definitions.find(REPLICATION, name).pk, requested=cast(Remedy | None, remedy))
    return StepPlan("replicate", name, action=action)


def _state(name: str) -> Mapping[str, object]:
    definition = definitions.find(REPLICATION, name)
    unmeasured = measure_now(definition)
    state = asdict(state_of(definition))
    return state | {"backlog": None, "lag": None, "problem": state["problem"] or unmeasured} if unmeasured else state


DUTIES.extend((watch_sources, remove_abandoned, LockWatch().look))
STALENESS.append(staleness)
register(Runnable(REPLICATION, _steps, variables=lambda *_: [REMEDY], state=_state))
