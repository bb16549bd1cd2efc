"""The menu of a card, and what it does at once: copying, disabling and enabling."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from msgspec import structs

from console.errors import RefusedError
from pipelines import cards
from pipelines.board import job_card_id, stage_card_id
from pipelines.board_views import reload_board
from pipelines.card_views import CardView
from pipelines.jobs.job import Job
from pipelines.spec import Pipeline, Stage
from runs.runnables import ONLY

_DONE = {"copy": "Made the disabled copy", "disable": "Disabled", "enable": "Enabled"}


class CardMenu(CardView):
    noun: str
    card: Stage | Job  # as the action leaves it; for a copy, the copy

    def found(self, pipeline: Pipeline) -> Stage | Job:
        raise NotImplementedError

    def edited(self, pipeline: Pipeline, action: str) -> Pipeline:
        raise NotImplementedError

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        card = self.found(self.pipeline)
        query = urlencode({ONLY: card.id, "next": self.definition.get_absolute_url()})
        context = {
            "card": card,
            "noun": self.noun,
            "run_url": f"{reverse('runs:start', args=[pk])}?{query}",
            "delete_url": f"{reverse(f'pipelines:delete_{self.noun}', args=[pk])}?{request.GET.urlencode()}",
        }
        return render(request, "pipelines/board/_menu.html", context)

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        if (action := request.POST.get("action", "")) not in _DONE:
            raise RefusedError("A card can be copied, disabled or enabled.")
        self.change(lambda pipeline: self.edited(pipeline, action))
        element = stage_card_id(self.card) if isinstance(self.card, Stage) else job_card_id(self.card)
        return reload_board(say=f"{_DONE[action]} {self.card.shown_title}.", focus=f"{element}-menu")


class StageMenu(CardMenu):
    noun = "stage"

    def found(self, pipeline: Pipeline) -> Stage:
        return self.stage_in(pipeline)

    def edited(self, pipeline: Pipeline, action: str) -> Pipeline:
        stage = self.stage_in(pipeline)
        if action == "copy":
            self.card = cards.copy_of_stage(pipeline, stage)
            return cards.with_stage(pipeline, self.card, cards.stage_sequence(pipeline, stage) + 1)
        self.card = structs.replace(stage, disabled=action == "disable")
        return cards.with_stage(pipeline, self.card, None, replacing=stage)


class JobMenu(CardMenu):
    noun = "job"

    def found(self, pipeline: Pipeline) -> Job:
        return self.job_in(pipeline)[1]

    def edited(self, pipeline: Pipeline, action: str) -> Pipeline:
        stage, job = self.job_in(pipeline)
        is_copy = action == "copy"
        self.card = cards.copy_of_job(stage, job) if is_copy else structs.replace(job, disabled=action == "disable")
        return cards.with_job(pipeline, self.card, stage.name, cards.job_sequence(stage, job) + is_copy)
