"""Finds runs by number or name, and the recent ones also by their message, variables or starter."""

from collections.abc import Iterator, Sequence

from django.db.models import BooleanField, Max, Q, QuerySet
from django.db.models.expressions import RawSQL

from console.access.rights import Rights
from console.requests import as_id
from console.search.finders import Hit, excerpt, lacking
from runs.models import Run
from runs.runnables import HIDDEN
from runs.visibility import visible_runs

RECENT = 10_000  # runs. Reading every message would make the search slower with each run.
_IN_VARIABLES = """exists (
    select from jsonb_each_text(variables)
    where not starts_with(key, %s) and strpos(upper(key || ' ' || value), upper(%s)) > 0
)"""


def matching(runs: QuerySet[Run], words: Sequence[str]) -> QuerySet[Run]:
    is_recent = Q(pk__gt=(Run.objects.aggregate(last=Max("pk"))["last"] or 0) - RECENT)
    for word in words:
        in_variables = RawSQL(_IN_VARIABLES, [HIDDEN, word], BooleanField())
        told = Q(message__icontains=word) | Q(in_variables) | Q(started_by__iexact=word)
        runs = runs.filter(Q(name__icontains=word) | _numbered(word) | (is_recent & told))
    return runs


def find_runs(rights: Rights, words: Sequence[str], most: int) -> Iterator[Hit]:
    runs = visible_runs(rights).defer("remembered")
    numbered = list(runs.filter(_numbered(words[0]))) if len(words) == 1 else []
    for run in dict.fromkeys([*numbered, *matching(runs, words)[:most]]):
        name = f"{run.title} #{run.pk}"
        yield Hit(name, run.get_absolute_url(), run.kind, _context(run, lacking(words, name)), run.status)


def _numbered(word: str) -> Q:
    return Q(pk__in=[pk] if (pk := as_id(word.removeprefix("#"))) else [])


def _context(run: Run, words: Sequence[str]) -> str:
    variables = [f"{name} = {value}" for name, value in run.shown_variables.items()]
    texts = [run.message, *variables, f"Started by {run.started_by}"]
    return next((excerpt(text, word) for word in words for text in texts if not lacking([word], text)), "")
