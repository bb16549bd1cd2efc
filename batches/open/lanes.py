"""Arranges the loads of a run's files as steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from batches.models import OpenFile
from batches.open.lineup import Entry
from batches.open.planning import LOAD, for_file
from batches.open.pools import is_same_in_any_order, plan_of, pools_of
from batches.spec import Batch
from engine.pool.plans import in_place_of_single_loads
from runs.runnables import CONTINUE, StepPlan

# The run's whole tree is read whenever a lane ends, so points of view share lanes once there are many.
MAX_LANES = 32


class Lanes:
    def __init__(self, batch: Batch, prefix: str) -> None:
        self._batch, self._prefix = batch, prefix
        self.files: dict[str, list[OpenFile]] = {}  # by the key of the step that loads them

    def group(self, entries: Sequence[Entry]) -> StepPlan:
        batch = self._batch
        if batch.is_parallel:
            chains = _chains(entries)
            count = min(len(chains), max(MAX_LANES, batch.parallel_jobs or 0))
            steps = tuple(self._lane(number, chains[number::count]) for number in range(count))
        else:
            if all(map(is_same_in_any_order, {id(entry.plan): entry.plan for entry in entries if entry.plan}.values())):
                entries = [entry for chain in _chains(entries) for entry in chain]
            steps = tuple(self._jobs(entries))
        return StepPlan(
            f"{self._prefix}files",
            "Load the files",
            steps=steps,
            parallel=batch.is_parallel,
            limit=batch.parallel_jobs,
            on_failure=CONTINUE,
        )

    def _lane(self, number: int, chains: Sequence[Sequence[Entry]]) -> StepPlan:
        jobs = tuple(job for chain in chains for job in self._jobs(chain))
        more = f", and {len(chains) - 1:,} more" if len(chains) > 1 else ""
        title = f"{chains[0][0].file.point_of_view}{more}"
        return StepPlan(f"{self._prefix}lane {number}", title, steps=jobs)

    def _jobs(self, entries: Sequence[Entry]) -> Iterator[StepPlan]:
        for pool in pools_of(entries):
            prefix = f"{self._prefix}{pool[0].file.pk} "
            self.files[prefix + LOAD] = [entry.file for entry in pool]
            yield replace(_job(pool).within(prefix), on_failure=CONTINUE)


def _job(pool: Sequence[Entry]) -> StepPlan:
    first, names = pool[0].file, [entry.file.name for entry in pool]
    job = for_file(plan_of(pool[0]).step, first)
    if len(pool) == 1:
        return job
    later = plan_of(pool[1]).load
    assert job.load
    assert later
    pooled = in_place_of_single_loads(job.load, first.path.removesuffix(first.name), names, later.mode)
    return replace(job, title=f"{len(names):,} files, {names[0]} to {names[-1]}", load=pooled)


def _chains(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Files that share a period stay in one chain, even if only through a third that spans both."""
    leaders: dict[str, str] = {}

    def leader(cell: str) -> str:
        while (above := leaders.setdefault(cell, cell)) != cell:
            leaders[cell] = cell = leaders[above]
        return cell

    for entry in entries:
        for cell in entry.file.cells:
            leaders[leader(cell)] = leader(entry.file.cells[0])
    chains: dict[str, list[Entry]] = {}
    for entry in entries:
        chains.setdefault(leader(entry.file.cells[0]), []).append(entry)
    return list(chains.values())
