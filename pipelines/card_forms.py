"""What the side panel's forms share, and the form of a stage card."""

from collections.abc import Mapping
from typing import Any

from django import forms
from msgspec import structs

from console import definitions
from console.kinds import Kind
from pipelines import cards
from pipelines.spec import Pipeline, Stage

_STAGE = Kind("stage", "", Stage)


class MoveForm(forms.Form):
    sequence = forms.IntegerField(min_value=1)


class CardForm(MoveForm):
    title = forms.CharField(required=False, max_length=200)
    # A card moves only if its place was changed in the panel, so that saving never undoes someone else's move.
    first_sequence = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, pipeline: Pipeline, address: Mapping[str, str], data: Any = None) -> None:
        """`address` is the URL's query, which names the card unless one is being added."""
        super().__init__(data)
        self.pipeline, self.address = pipeline, address
        if not self.is_bound:
            self.initial = self.opening_values()
            self.initial["first_sequence"] = self.initial["sequence"]

    @property
    def new_sequence(self) -> int | None:
        entered = self.cleaned_data
        return None if entered["sequence"] == entered["first_sequence"] else entered["sequence"]

    def opening_values(self) -> dict[str, Any]:
        raise NotImplementedError

    def edited(self, pipeline: Pipeline) -> Pipeline:
        """`pipeline` is the latest version."""
        raise NotImplementedError


class StageForm(CardForm):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    parallel = forms.BooleanField(
        required=False, help_text="Its jobs start together. Otherwise each waits for the one before it to succeed."
    )

    @property
    def is_new(self) -> bool:
        return "stage" not in self.address

    def opening_values(self) -> dict[str, Any]:
        if stage := self._stored(self.pipeline):
            return structs.asdict(stage) | {"sequence": cards.stage_sequence(self.pipeline, stage)}
        return {"sequence": len(self.pipeline.stages) + 1}

    def edited(self, pipeline: Pipeline) -> Pipeline:
        stored = self._stored(pipeline)
        stage = definitions.parse(_STAGE, {key: self.cleaned_data[key] for key in ("name", "title", "parallel")})
        stage = structs.replace(stage, jobs=stored.jobs if stored else ())
        return cards.with_stage(pipeline, stage, self.new_sequence, replacing=stored)

    def _stored(self, pipeline: Pipeline) -> Stage | None:
        return None if self.is_new else cards.find_stage(pipeline, self.address["stage"])
