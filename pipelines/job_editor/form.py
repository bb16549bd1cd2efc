"""The form of a job card. It holds the sections of every job type, and takes those that apply."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django import forms
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from pipelines import cards
from pipelines.card_forms import CardForm
from pipelines.job_checks import refuse_undeclared
from pipelines.job_editor.job_types import JOB_TYPES, Section, all_sections
from pipelines.jobs import AnyJob
from pipelines.jobs.job import Job
from pipelines.spec import Pipeline, new_job_id
from pipelines.variable_fields import variable_names

_JOB = Kind("job", "", AnyJob)


class JobForm(CardForm):
    type = forms.ChoiceField(
        choices=lambda: [(name, each.label) for name, each in JOB_TYPES.items()],
        widget=forms.Select({"autofocus": True}),
    )
    stage = forms.ChoiceField(error_messages={"invalid_choice": "That stage has been removed or renamed. Choose one."})
    first_stage = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    # A new card has its id from the start, so that sending the form twice adds it once.
    new_id = forms.SlugField(required=False, widget=forms.HiddenInput)

    def __init__(self, pipeline: Pipeline, address: Mapping[str, str], data: Any = None) -> None:
        super().__init__(pipeline, address, data)
        self.fields["stage"].choices = [(each.name, each.shown_title) for each in pipeline.stages]  # type: ignore[attr-defined]
        self.keys = {section: section.fields(pipeline) for section in all_sections()}
        for fields in self.keys.values():
            self.fields.update(fields)

    @property
    def is_new(self) -> bool:
        return "job" not in self.address

    def sections(self) -> Iterator[tuple[Section, list[str], bool]]:
        """Each section, the names of the types that have it, and whether it applies now."""
        for section in self.keys:
            types = [name for name, each in JOB_TYPES.items() if section in each.sections]
            applies = self["type"].value() in types
            applies = applies and all(self[name].value() in values for name, values in section.when.items())
            yield section, types, applies

    def opening_values(self) -> dict[str, Any]:
        if self.is_new:
            stage = cards.find_stage(self.pipeline, self.address.get("stage", ""))
            values = {"type": next(iter(JOB_TYPES)), "sequence": len(stage.jobs) + 1, "new_id": new_job_id()}
        else:
            stage, job = cards.find_job(self.pipeline, self.address["job"])
            values = {"type": job.type, "title": job.title, "sequence": cards.job_sequence(stage, job)}
            for section in JOB_TYPES[job.type].sections:
                values |= {key: value for key, value in section.opening_values(job).items() if value is not None}
        return values | {"stage": stage.name, "first_stage": stage.name}

    def subject(self, pipeline: Pipeline) -> object:
        return None if self.is_new else cards.find_job(pipeline, self.address["job"])[1]

    def clean(self) -> None:
        for section, _, applies in self.sections():
            for key in () if applies else self.keys[section]:
                self.errors.pop(key, None)
        self.job_id: str = self.address.get("job") or self.cleaned_data.get("new_id") or new_job_id()

    def faults(self) -> list[str]:
        """What keeps the job from being previewed. Its title and its place do not."""
        return [str(self.errors[key][0]) for key in ("type", *self._applying_keys()) if key in self.errors]

    def job(self, variables: Mapping[str, str]) -> Job:
        job_type = JOB_TYPES[self.cleaned_data["type"]]
        try:
            return self._job(
                job_type.keys({key: self.cleaned_data.get(key) for key in self._applying_keys()}), variables
            )
        except RefusedError as refusal:
            key = job_type.prefix + re.split(r"[\[.]", refusal.field)[0] if job_type.prefix else refusal.field
            is_shown = key in self._applying_keys() or not job_type.prefix
            raise RefusedError(str(refusal), key if is_shown else "") from None

    def _job(self, keys: Mapping[str, Any], variables: Mapping[str, str]) -> Job:
        entered = {**keys, "type": self.cleaned_data["type"], "title": self.cleaned_data.get("title")}
        data = {key: value for key, value in entered.items() if value not in ("", None)}
        job = definitions.parse(_JOB, data | {"id": self.job_id})
        job.check()
        refuse_undeclared(job, variable_names(self.pipeline))
        try:
            job.check_with(variables)
        except RefusedError as refusal:
            if not refusal.field.startswith("target"):
                raise
            raise RefusedError(f"{refusal} Edit the integration, or choose another mode.", "export_mode") from None
        return job

    def edited(self, pipeline: Pipeline) -> Pipeline:
        stage_name, sequence = self.cleaned_data["stage"], self.new_sequence
        if stage_name != self.cleaned_data["first_stage"]:
            sequence = self.cleaned_data["sequence"]
        job = self.job(pipeline.defaults)
        if not self.is_new:
            stage, stored = cards.find_job(pipeline, self.job_id)
            job = structs.replace(job, disabled=stored.disabled)
            if not sequence:
                stage_name, sequence = stage.name, cards.job_sequence(stage, stored)
        return cards.with_job(pipeline, job, stage_name, sequence)

    def _applying_keys(self) -> list[str]:
        return [key for section, _, applies in self.sections() if applies for key in self.keys[section]]
