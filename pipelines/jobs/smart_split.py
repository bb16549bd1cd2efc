"""The job type Integration with Smart Split."""

from collections.abc import Mapping
from typing import Literal

from console import definitions
from console.errors import RefusedError
from console.kinds import Name, Positive
from engine.plan import Split
from engine.splitting import MAX_CHILDREN, METHODS
from integrations.metadata.steps import check_splittable
from integrations.spec import INTEGRATION
from pipelines.jobs.integration import IntegrationJob
from pipelines.jobs.job import register


@register
class SmartSplitJob(IntegrationJob, frozen=True, kw_only=True, tag="smart_split"):
    dimension: Name | None = None
    method: str | None = None
    groups: Positive | None = None
    processing: Literal["parallel", "serial"] = "parallel"

    def split(self) -> Split:
        assert self.dimension
        assert self.method
        return Split(self.dimension, self.method, self.groups, serial=self.processing == "serial")

    def check(self) -> None:
        super().check()
        if not self.dimension:
            raise RefusedError("Smart Split needs a split dimension.", "dimension")
        if self.method not in METHODS:
            raise RefusedError(f"Smart Split needs one of these methods: {', '.join(METHODS)}.", "method")
        if self.method == "group" and not (self.groups and self.groups <= MAX_CHILDREN):
            raise RefusedError(f"The Group method needs a number of groups from 1 to {MAX_CHILDREN:,}.", "groups")
        if self.method != "group" and self.groups:
            raise RefusedError("Only the Group method takes a number of groups.", "groups")

    def check_with(self, variables: Mapping[str, str]) -> None:
        check_splittable(definitions.get(INTEGRATION, self.integration))
        super().check_with(variables)
