"""How long things are kept. Without this definition, only staged rows expire."""

from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind, Name, Spec, register
from runs.deployment import Deployment
from runs.models import Run

MAX_DAYS = 36_500
MAX_STAGING_HOURS = 30 * 24  # a failed load's other rows in the target go by then

Days = Annotated[int, Meta(ge=1, le=MAX_DAYS)]


class Retention(Spec, frozen=True, kw_only=True):
    name: Name
    run_days: Days | None = None
    archive_days: Days | None = None
    staging_hours: Annotated[int, Meta(ge=0, le=MAX_STAGING_HOURS)] = 24

    @property
    def staging(self) -> timedelta:
        return timedelta(hours=self.staging_hours)


def retention() -> Retention:
    return (
        definitions.read(RETENTION, stored) if (stored := definitions.only(RETENTION)) else Retention(name="Retention")
    )


def refuse_retry_past_retention(run: Run) -> None:
    """A retry is checked against the runs that came after it, so it needs all of them."""
    deployment = Deployment.present()
    before = deployment.deleted_before
    if run.pk < deployment.last_deleted_run or (before and run.finished_at and run.finished_at < before):
        raise RefusedError(
            f"Run {run.pk} is older than runs that have been deleted, so it cannot be told whether a retry would "
            "overwrite or repeat their rows. Start a new run instead."
        )


RETENTION: Kind[Retention] = register(
    Kind(
        "retention policy",
        "retention",
        Retention,
        check=lambda policy: definitions.check_only(RETENTION, policy),
        is_local=True,
    )
)
