"""Adds, edits, moves and deletes cards. The URL's `stage` or `job` says which."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views import View

from console import definitions
from console.errors import RefusedError
from console.forms import show_refusal
from console.models import Definition
from console.overwriting import refuse_if_changed, watch
from console.responses import dismissing
from console.views import definition_or_404
from pipelines import cards
from pipelines.board import job_card_id, stage_card_id
from pipelines.board_views import reload_board
from pipelines.card_forms import CardForm, MoveForm, StageForm
from pipelines.job_editor.form import JobForm
from pipelines.jobs.job import Job
from pipelines.routes import LABELS, skips
from pipelines.spec import PIPELINE, Pipeline, Stage

F = TypeVar("F", bound=CardForm)


class CardView(View):
    @cached_property
    def definition(self) -> Definition:
        return definition_or_404(PIPELINE, self.kwargs["pk"])

    @property
    def pipeline(self) -> Pipeline:
        return definitions.read(PIPELINE, self.definition)

    def stage_in(self, pipeline: Pipeline) -> Stage:
        return cards.find_stage(pipeline, self.request.GET.get("stage", ""))

    def job_in(self, pipeline: Pipeline) -> tuple[Stage, Job]:
        return cards.find_job(pipeline, self.request.GET.get("job", ""))

    def change(self, edit: Callable[[Pipeline], Pipeline]) -> Pipeline:
        return definitions.read(PIPELINE, definitions.change(PIPELINE, self.definition, edit))

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        except RefusedError as refusal:
            return dismissing(reload_board(problem=f"{refusal} Nothing was changed."))


class CardEdit(CardView, Generic[F]):
    """In the side panel. A refusal leaves the panel open with all that was entered."""

    form_class: type[F]
    template_name: str

    def form(self, data: Any = None) -> F:
        return self.form_class(self.pipeline, self.request.GET.dict(), data)

    def saved(self, form: F, pipeline: Pipeline) -> HttpResponse:
        raise NotImplementedError

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        form = self.form()
        watch(form, form.subject(self.pipeline))
        return self._show(form)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        form = self.form(request.POST)
        watch(form, None)

        def edited(pipeline: Pipeline) -> Pipeline:
            refuse_if_changed(form, form.subject(pipeline), self.definition)
            return form.edited(pipeline)

        if form.is_valid():
            try:
                return dismissing(self.saved(form, self.change(edited)))
            except RefusedError as refusal:
                show_refusal(form, refusal)
        return reload_board(self._show(form))  # the cause may be someone else's edit

    def _show(self, form: F) -> HttpResponse:
        return render(self.request, self.template_name, {"form": form, "definition": self.definition})


class StageEdit(CardEdit[StageForm]):
    form_class = StageForm
    template_name = "pipelines/editor/_stage.html"

    def saved(self, form: StageForm, pipeline: Pipeline) -> HttpResponse:
        stage = cards.find_stage(pipeline, form.cleaned_data["name"])
        return reload_board(say=f"Saved the stage {stage.shown_title}.", focus=f"{stage_card_id(stage)}-title")


class JobEdit(CardEdit[JobForm]):
    form_class = JobForm
    template_name = "pipelines/editor/_job.html"

    def saved(self, form: JobForm, pipeline: Pipeline) -> HttpResponse:
        _, job = cards.find_job(pipeline, form.job_id)
        return reload_board(say=f"Saved the job {job.shown_title}.", focus=f"{job_card_id(job)}-title")


class Move(CardView):
    def moved(self, pipeline: Pipeline, sequence: int) -> Pipeline:
        raise NotImplementedError

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        form = MoveForm(request.POST)
        if not form.is_valid():
            raise RefusedError("A sequence is a whole number, from 1.")
        self.change(lambda pipeline: self.moved(pipeline, form.cleaned_data["sequence"]))
        return reload_board()


class StageMove(Move):
    def moved(self, pipeline: Pipeline, sequence: int) -> Pipeline:
        stage = self.stage_in(pipeline)
        return cards.with_stage(pipeline, stage, sequence, replacing=stage)


class JobMove(Move):
    def moved(self, pipeline: Pipeline, sequence: int) -> Pipeline:
        _, job = self.job_in(pipeline)
        return cards.with_job(pipeline, job, self.request.POST.get("stage", ""), sequence)


class StageDelete(CardView):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        stage = self.stage_in(self.pipeline)
        _refuse_if_skipped_to(self.pipeline, stage)
        return render(request, "pipelines/editor/_delete_stage.html", {"stage": stage})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        def without(pipeline: Pipeline) -> Pipeline:
            stage = self.stage_in(pipeline)
            if {job.id for job in stage.jobs} - set(request.POST.getlist("job")):
                raise RefusedError(f'The stage "{stage.name}" has gained a job in the meantime.')
            _refuse_if_skipped_to(pipeline, stage)
            return cards.without_stage(pipeline, stage)

        self.change(without)
        return dismissing(reload_board(say="Deleted the stage.", focus="add-stage"))


def _refuse_if_skipped_to(pipeline: Pipeline, stage: Stage) -> None:
    for other in pipeline.stages:
        for key, name in skips(other):
            if name == stage.name:
                raise RefusedError(
                    f'{LABELS[key]}, the stage "{other.shown_title}" skips to "{stage.shown_title}". '
                    "Give it another route, and then delete the stage."
                )


class JobDelete(CardView):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        stage, job = self.job_in(self.pipeline)
        return render(request, "pipelines/editor/_delete_job.html", {"stage": stage, "job": job})

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        stage, job = self.job_in(self.pipeline)
        self.change(lambda pipeline: cards.without_job(pipeline, job.id))
        return dismissing(reload_board(say=f"Deleted the job {job.shown_title}.", focus=f"{stage_card_id(stage)}-add"))
