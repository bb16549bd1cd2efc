"""The limits on definitions that run others of their kind."""

from collections.abc import Callable, Iterable

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, S

MAX_JOBS = 5000

# For each job of a definition, the name of the one of its kind that the job runs, or None.
Jobs = Callable[[S], Iterable[str | None]]


def check_nesting(kind: Kind[S], spec: S, jobs: Jobs[S], *, verb: str, max_depth: int, field: str = "") -> None:
    sizes: dict[tuple[str, int], int] = {}

    def size(name: str, path: tuple[str, ...]) -> int:
        chain = " → ".join((*path, name))
        if name in path:
            raise RefusedError(f"A {kind.name} cannot {verb} itself: {chain}.", field)
        if len(path) == max_depth:
            raise RefusedError(f"{kind.section.capitalize()} can be nested at most {max_depth} deep: {chain}.", field)
        if (name, len(path)) not in sizes:
            sizes[name, len(path)] = count(definitions.get(kind, name), (*path, name)) or 1
        return sizes[name, len(path)]

    def count(of: S, path: tuple[str, ...]) -> int:
        return sum(size(name, path) if name else 1 for name in jobs(of))

    if (total := count(spec, (kind.name_of(spec),))) > MAX_JOBS:
        raise RefusedError(
            f"With the {kind.section} that it {verb}s, it has {total:,} jobs. The limit is {MAX_JOBS:,}.", field
        )
