"""The limits on pipelines that run other pipelines."""

from typing import TYPE_CHECKING

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from pipelines.jobs.run import RunJob

if TYPE_CHECKING:
    from pipelines.spec import Pipeline

MAX_DEPTH = 5
MAX_JOBS = 5000


def check_nesting(kind: "Kind[Pipeline]", pipeline: "Pipeline") -> None:
    """Disabled cards count too, so that enabling one never fails."""
    sizes: dict[tuple[str, int], int] = {}

    def size(of: "Pipeline", path: tuple[str, ...]) -> int:
        jobs = 0
        for _, job in of.cards():
            if not (isinstance(job, RunJob) and job.kind == kind.name):
                jobs += 1
                continue
            chain = " → ".join((*path, job.name))
            if job.name in path:
                raise RefusedError(f"A pipeline cannot run itself: {chain}.")
            if len(path) == MAX_DEPTH:
                raise RefusedError(f"Pipelines can be nested at most {MAX_DEPTH} deep: {chain}.")
            if (job.name, len(path)) not in sizes:
                sizes[job.name, len(path)] = size(definitions.get(kind, job.name), (*path, job.name))
            jobs += sizes[job.name, len(path)] or 1
        return jobs

    if (jobs := size(pipeline, (pipeline.code,))) > MAX_JOBS:
        raise RefusedError(f"With the pipelines that it runs, it has {jobs:,} jobs. The limit is {MAX_JOBS:,}.")
