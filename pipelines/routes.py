"""On Success and On Failure: where a pipeline goes after a stage."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from console.errors import RefusedError
from console.kinds import Name, Spec

if TYPE_CHECKING:
    from pipelines.spec import Stage

LABELS = {"on_success": "On Success", "on_failure": "On Failure"}


class SkipTo(Spec, frozen=True, kw_only=True):
    skip_to: Name


Route: TypeAlias = Literal["continue", "stop"] | SkipTo


def skips(stage: "Stage") -> Iterator[tuple[str, str]]:
    """The key of each of its routes that skips, and the name of the stage that it skips to."""
    return ((key, route.skip_to) for key in LABELS if isinstance(route := getattr(stage, key), SkipTo))


def check_routes(stages: Sequence["Stage"]) -> None:
    places = {stage.name: place for place, stage in enumerate(stages)}
    for place, stage in enumerate(stages):
        for key, name in skips(stage):
            if places.get(name, -1) <= place:
                need = "must come after it" if name in places else "must be a later stage of the pipeline"
                raise RefusedError(f'{LABELS[key]}, the stage "{stage.name}" skips to "{name}", which {need}.')


def place_after(stages: Sequence["Stage"], place: int, route: Route) -> int:
    """The place of the stage that runs next, or the number of stages if none does."""
    if isinstance(route, SkipTo):
        return first_to_run(stages, [stage.name for stage in stages].index(route.skip_to))
    return first_to_run(stages, place + 1) if route == "continue" else len(stages)


def first_to_run(stages: Sequence["Stage"], place: int = 0) -> int:
    """A stage with nothing to do is passed as if it had succeeded, so disabling it opens no way that was closed."""
    while place < len(stages) and not stages[place].enabled_jobs:
        if (route := stages[place].on_success) != "continue":
            return place_after(stages, place, route)
        place += 1
    return place
