"""The job type that sets the overall status of an object's requests."""

from collections.abc import Mapping
from typing import Annotated, Literal

from console.errors import RefusedError
from console.kinds import refers_to
from pipelines.jobs.job import Job, register
from runs.runnables import OVERALL_STATUS, StepPlan


@register
class RequestStatusJob(Job, frozen=True, kw_only=True, tag="request_status"):
    object: Annotated[str, refers_to("object")]
    status: Literal["green", "red"] = "green"
    also_red: bool = False  # those whose technical or overall status is red

    @property
    def subject(self) -> str:
        return f"Set requests of {self.object} {self.status}"

    def check(self) -> None:
        if self.also_red and self.status != "green":
            raise RefusedError("This applies only where the status is set to green.", "also_red")

    def step(self, variables: Mapping[str, str]) -> StepPlan:
        action = OVERALL_STATUS["object"](self.object, self.status, self.also_red or self.status == "red")
        return StepPlan(self.id, self.shown_title, action=action)
