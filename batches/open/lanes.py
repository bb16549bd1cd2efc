"""Arranges the loads of a run's files as steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import msgspec

from batches.models import OpenFile
from batches.open.lineup import Entry
from batches.open.planning import LOAD, FilePlan, for_file
from batches.spec import Batch
from engine.pool.plans import can_pool, of_files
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
            if all(map(_pools, {id(entry.plan): entry.plan for entry in entries if entry.plan}.values())):
                entries = [entry for chain in _chains(entries) for entry in chain]  # sums are the same in any order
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
        for _, alike in groupby(entries, lambda entry: id(entry.plan)):
            plan, files = (listed := list(alike))[0].plan, [entry.file for entry in listed]
            assert plan
            for own in [files] if len(files) > 1 and _pools(plan) else ([file] for file in files):
                prefix = f"{self._prefix}{own[0].pk} "
                self.files[prefix + LOAD] = own
                yield replace(_job(plan.step, own).within(prefix), on_failure=CONTINUE)


def _pools(plan: FilePlan) -> bool:
    """Sums are the same in one load as in many. A check judges a whole load, and $FILE differs in a pool."""
    load = plan.step.load
    if not (load and can_pool(load) and load.mode in ("accumulate", "subtract")):
        return False
    return not (load.checks or load.related or b"FILE" in msgspec.json.encode(load.columns))


def _job(step: StepPlan, files: Sequence[OpenFile]) -> StepPlan:
    job = for_file(step, files[0])
    if len(files) == 1:
        return job
    assert job.load
    pooled = of_files(job.load, [file.path for file in files], stop_at_rejected=True)
    pooled = msgspec.structs.replace(pooled, source=msgspec.structs.replace(pooled.source, label=None))
    return replace(job, title=f"{len(files):,} files, {files[0].name} to {files[-1].name}", load=pooled)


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
