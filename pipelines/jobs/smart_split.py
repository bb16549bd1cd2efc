"""The job type Integration with Smart Split."""

from collections.abc import Mapping
from typing import Literal

from msgspec import field

from console import definitions
from console.errors import RefusedError
from console.kinds import Name, Positive
from engine import member_syntax
from engine.errors import LoadError
from engine.plan import LoadPlan, Split
from engine.split_methods import METHODS
from engine.split_methods.custom import REST, parse_pattern
from engine.split_methods.method import MAX_CHILDREN
from engine.split_methods.periods import METHODS_OF
from engine.split_methods.ranges import MAX_RANGES, rise
from engine.standard import Standard
from integrations.children.slices import refuse_unsafe_parts
from integrations.metadata.steps import check_splittable
from integrations.plans import load_plan
from integrations.pov.variables import EXPORTMODE
from integrations.source_spec import source_plan
from integrations.spec import INTEGRATION
from integrations.splits import fitted
from integrations.target_spec import target_plan
from pipelines.jobs.integration import IntegrationJob
from pipelines.jobs.job import register
from pipelines.variable_text import filled_or_unset

MAX_LABELS = 200


@register
class SmartSplitJob(IntegrationJob, frozen=True, kw_only=True, tag="smart_split"):
    dimension: Name | None = None
    method: str | None = None
    groups: Positive | None = None
    values: dict[str, str] = field(default_factory=dict)
    leave_out_rest: bool = False
    bounds: tuple[str, ...] = ()
    cut_by: Name | None = None
    qualified_names: bool = False
    publish_each: bool = False
    processing: Literal["parallel", "serial"] = "parallel"

    @property
    def method_title(self) -> str:
        return METHODS[self.method or ""].title

    def split(self) -> Split:
        assert self.dimension
        assert self.method
        return Split(
            self.dimension,
            self.method,
            self.groups,
            serial=self.processing == "serial",
            values=self.values,
            leave_out_rest=self.leave_out_rest,
            bounds=self.bounds,
            cut_by=self.cut_by,
            qualified_names=self.qualified_names,
            publish_each=self.publish_each,
        )

    def check(self) -> None:
        super().check()
        if not self.dimension:
            raise RefusedError("Smart Split needs a split dimension.", "dimension")
        if self.method not in METHODS:
            raise RefusedError(f"Smart Split needs one of these methods: {', '.join(METHODS)}.", "method")
        if self.method not in (allowed := METHODS_OF.get(self.dimension, METHODS)):
            titles = " or ".join(METHODS[name].title for name in allowed)
            raise RefusedError(f"{self.dimension} can be split only by the {titles} method.", "method")
        own = METHODS[self.method].keys
        for key in dict.fromkeys(key for method in METHODS.values() for key in method.keys):
            if getattr(self, key) and key not in own:
                raise RefusedError(f'The {self.method_title} method does not take "{key}".', key)
        if self.method == "group" and not (self.groups and self.groups <= MAX_CHILDREN):
            raise RefusedError(f"The Group method needs a number of groups from 1 to {MAX_CHILDREN:,}.", "groups")
        if self.method == "range":
            self._check_ranges()
        if "values" in own:
            self._check_values()

    def check_with(self, variables: Mapping[str, str]) -> None:
        integration = definitions.get(INTEGRATION, self.integration)
        check_splittable(integration)
        fitted(integration, self.split())
        super().check_with(variables)
        if self.publish_each:
            try:
                outline = self.outline(variables)
            except RefusedError:
                return  # it depends on the run, which asks again
            refuse_unsafe_parts(outline)

    def outline(self, variables: Mapping[str, str]) -> LoadPlan:
        """As much of its plan as says whether children can be published by themselves, and needs no run."""
        integration = definitions.get(INTEGRATION, self.integration)
        if integration.is_standard:  # whose plan needs a period
            source, target = source_plan(integration.source), target_plan(integration.target, integration.columns)
            return LoadPlan(integration.name, source, target, "merge", split=self.split(), standard=Standard())
        mode = filled_or_unset(self.export_mode, variables) or variables.get(EXPORTMODE, "")
        return load_plan(self.integration, {EXPORTMODE: mode}, self.split())

    def _check_ranges(self) -> None:
        if bool(self.bounds) == bool(self.groups):
            raise RefusedError("The Range method needs either bounds or a number of groups.", "bounds")
        if (self.groups or len(self.bounds) + 1) > MAX_RANGES:
            raise RefusedError(f"The Range method makes at most {MAX_RANGES:,} ranges.", "bounds")
        # Only the source knows how it orders text, so the run checks them again.
        bounds = self.bounds
        if not (rise(bounds) or rise([f" {each}" for each in bounds]) or rise([each.casefold() for each in bounds])):
            raise RefusedError("The bounds are out of order. List each once, from the lowest to the highest.", "bounds")

    def _check_values(self) -> None:
        if not 0 < len(self.values) <= MAX_LABELS:
            raise RefusedError(f"The {self.method_title} method needs 1 to {MAX_LABELS} labels with values.", "values")
        for label, value in self.values.items():
            if not label.strip() or label == REST:
                raise RefusedError(f'A label cannot be empty, or "{REST}", which takes the other members.', "values")
            try:
                (parse_pattern if self.method == "pattern" else member_syntax.check_syntax)(value)
            except ValueError as error:
                raise RefusedError(f'The value of "{label}" {error}.', "values") from None
            except LoadError as error:
                raise RefusedError(f'The value of "{label}": {error}', "values") from None
