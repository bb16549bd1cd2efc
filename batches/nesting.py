"""The limits on batches that hold batches."""

from typing import TYPE_CHECKING

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind

if TYPE_CHECKING:
    from batches.spec import Batch

MAX_DEPTH = 10
MAX_JOBS = 5000


def check_nesting(kind: "Kind[Batch]", batch: "Batch") -> None:
    sizes: dict[tuple[str, int], int] = {}

    def size(of: "Batch", path: tuple[str, ...]) -> int:
        if of.type != "batch":
            return len(of.jobs) or 1
        for name in of.jobs:
            chain = " → ".join((*path, name))
            if name in path:
                raise RefusedError(f"A batch cannot hold itself: {chain}.", "jobs")
            if len(path) == MAX_DEPTH:
                raise RefusedError(f"Batches can be nested at most {MAX_DEPTH} deep: {chain}.", "jobs")
            if (name, len(path)) not in sizes:
                sizes[name, len(path)] = size(definitions.get(kind, name), (*path, name))
        return sum(sizes[name, len(path)] for name in of.jobs)

    if (jobs := size(batch, (batch.name,))) > MAX_JOBS:
        raise RefusedError(f"With the batches that it holds, it has {jobs:,} jobs. The limit is {MAX_JOBS:,}.", "jobs")
