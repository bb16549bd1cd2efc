"""What the side panel's forms share, and the form of a stage card."""

from collections.abc import Mapping
from itertools import dropwhile
from typing import Any

from django import forms
from msgspec import structs

from console import definitions
from console.errors import RefusedError
from console.kinds import Kind
from pipelines import cards
from pipelines.routes import LABELS, Route, SkipTo, skips
from pipelines.spec import Pipeline, Stage

_STAGE = Kind("stage", "", Stage)
_NO_ROUTE = {"invalid_choice": "That stage has been removed, or no longer comes later. Choose again."}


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

    def subject(self, pipeline: Pipeline) -> object:
        """What saving would overwrite."""
        raise NotImplementedError

    def edited(self, pipeline: Pipeline) -> Pipeline:
        """`pipeline` is the latest version."""
        raise NotImplementedError


class StageForm(CardForm):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    parallel = forms.BooleanField(
        required=False, help_text="Its jobs start together. Otherwise each waits for the one before it to succeed."
    )

    on_success = forms.ChoiceField(label=LABELS["on_success"], error_messages=_NO_ROUTE)
    on_failure = forms.ChoiceField(
        label=LABELS["on_failure"],
        error_messages=_NO_ROUTE,
        help_text="A run in which a job failed ends as failed, even if it goes on.",
    )

    def __init__(self, pipeline: Pipeline, address: Mapping[str, str], data: Any = None) -> None:
        super().__init__(pipeline, address, data)
        later = list(dropwhile(lambda stage: stage.name != address.get("stage"), pipeline.stages))[1:]
        choices = [("continue", "Continue"), ("stop", "Stop")]
        choices += [(f"to {stage.id}", f"Skip to {stage.shown_title}") for stage in later]
        for key in LABELS:
            self.fields[key].choices = choices  # type: ignore[attr-defined]

    @property
    def is_new(self) -> bool:
        return "stage" not in self.address

    def opening_values(self) -> dict[str, Any]:
        stored = self._stored(self.pipeline)
        stage = stored or Stage(name="")
        sequence = cards.stage_sequence(self.pipeline, stored) if stored else len(self.pipeline.stages) + 1
        return _own_values(self.pipeline, stage) | {"sequence": sequence}

    def subject(self, pipeline: Pipeline) -> object:
        return (stored := self._stored(pipeline)) and _own_values(pipeline, stored)

    def edited(self, pipeline: Pipeline) -> Pipeline:
        stored = self._stored(pipeline)
        entered = {key: self.cleaned_data[key] for key in ("name", "title", "parallel")}
        checked = definitions.parse(_STAGE, entered)
        stage = structs.replace(stored or checked, **entered, **{key: self._route(pipeline, key) for key in LABELS})
        return cards.with_stage(pipeline, stage, self.new_sequence, replacing=stored)

    def _route(self, pipeline: Pipeline, key: str) -> Route:
        routes: dict[str, Route] = {f"to {stage.id}": SkipTo(skip_to=stage.name) for stage in pipeline.stages}
        routes |= {"continue": "continue", "stop": "stop"}
        if self.cleaned_data[key] not in routes:
            raise RefusedError(_NO_ROUTE["invalid_choice"], key)
        return routes[self.cleaned_data[key]]

    def _stored(self, pipeline: Pipeline) -> Stage | None:
        return None if self.is_new else cards.find_stage(pipeline, self.address["stage"])


def _own_values(pipeline: Pipeline, stage: Stage) -> dict[str, Any]:
    """A route is given by its stage's id, which a renaming leaves alone."""
    chosen = {key: f"to {cards.find_stage(pipeline, name).id}" for key, name in skips(stage)}
    return structs.asdict(structs.replace(stage, jobs=())) | chosen
