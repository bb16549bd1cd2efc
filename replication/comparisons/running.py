"""Comparing and repairing are runs, so that they are queued, shown, cancelled and resumed like any other."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager

import msgspec
from django.db import transaction
from django.db.models.functions import Now

from console.errors import RefusedError
from console.models import Definition
from engine.outcome import Outcome
from engine.replication.comparing import Comparer, compared
from engine.replication.following import mark_changed
from engine.sources import Database
from engine.tally import counted
from replication.comparisons.models import Comparison
from replication.plans import still_defined, stored_plan
from replication.running import follow
from replication.turns import giving_way_after, waited_for
from runs import control
from runs.actions import Action, Doing, register
from runs.models import Run
from runs.runnables import StepPlan

PATIENCE = 5  # seconds for which it holds a worker while a load or a round goes on


@register
class CompareReplica(Action, frozen=True, kw_only=True):
    title = "Compare"

    replication: int
    source: Database
    repairs: bool = False

    @property
    def database(self) -> Database:
        return self.source

    def perform(self, doing: Doing) -> Outcome:
        give_way = giving_way_after(PATIENCE)

        def keep_waiting() -> None:
            doing.progress(0)

        repaired = None
        if self.repairs:
            repaired = self._mark_differences(doing, give_way)
            with waited_for(still_defined(self.replication), keep_waiting) as turn:
                turn.on_beat = doing.progress
                follow(turn)
        with self._compared(doing, keep_waiting if self.repairs else give_way) as comparer:
            findings = comparer.findings()
        with doing.in_console():
            comparison = Comparison.objects.filter(pk=self.replication)
            comparison.update(found=msgspec.to_builtins(findings), found_at=Now(), repaired=repaired)
        summary = str(findings) if repaired is None else f"Repaired {counted(repaired)}. {findings}"
        warnings = ("The replication's Compare page shows them.",) if findings.differences else ()
        return Outcome(summary=summary, warnings=warnings)

    def _mark_differences(self, doing: Doing, meanwhile: Callable[[], None]) -> int:
        """The keys go into the log, as if they had changed. A repair writes no row, so it cannot race a round."""
        marked = 0
        with self._compared(doing, meanwhile) as comparer:
            for package in comparer.differences():
                keys = defaultdict(list)
                for each in package:
                    if not each.is_logged:
                        keys[each.ranges[0]].append(each.key)
                marked += sum(mark_changed(comparer.plan, number, listed) for number, listed in keys.items())
        return marked

    def _compared(self, doing: Doing, meanwhile: Callable[[], None]) -> AbstractContextManager[Comparer]:
        definition = still_defined(self.replication)
        return compared(stored_plan(definition), doing.label, waited_for(definition, meanwhile), doing.progress)


def start_comparing(definition: Definition, by: str, repairs: bool = False) -> Run:
    with transaction.atomic():
        Comparison.objects.get_or_create(definition=definition)
        comparison = Comparison.objects.select_for_update().get(pk=definition.pk)
        if comparison.run and comparison.run.is_active:
            raise RefusedError(f"Run {comparison.run.pk} is already at work on it.")
        if repairs and not (comparison.findings and comparison.findings.differences):
            raise RefusedError("There is nothing to repair. Compare first, to see the differences.")
        name = f"{'Repair' if repairs else 'Compare'} {definition.name}"[:200]
        action = CompareReplica(replication=definition.pk, source=stored_plan(definition).source, repairs=repairs)
        step = StepPlan("compare", name, action=action)
        comparison.run = control.start_steps(Run(kind="comparison", name=name, started_by=by), step, {})
        comparison.save(update_fields=["run"])
        return comparison.run
