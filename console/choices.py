"""Views that fill a `Picker` from a real source when it is opened."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from console.errors import EXPLAINED, RefusedError


class Labelled(dict[str, str]):
    """Values with labels that only the view knows."""


def lists_choices(
    labels: Mapping[str, str] | None = None,
) -> Callable[[Callable[..., Iterable[str]]], Callable[..., HttpResponse]]:
    """The view is posted the picker's form and `search`, and returns values. A refusal shows in the open list."""

    def decorate(values: Callable[..., Iterable[str]]) -> Callable[..., HttpResponse]:
        @require_POST
        @wraps(values)
        def view(request: HttpRequest, **route: Any) -> HttpResponse:
            try:
                listed = values(request, **route)
                texts = listed if isinstance(listed, Labelled) else labels or {}
                found = [{"value": each, "text": texts.get(each, each)} for each in listed]
            except EXPLAINED as error:
                return JsonResponse({"choices": [], "problem": str(error)})
            return JsonResponse({"choices": found})

        return view

    return decorate


def chosen_column(request: HttpRequest) -> str:
    """Whose members a picker lists. The URL's `column` names the posted field that holds it."""
    if not (column := request.POST.get(request.GET.get("column", ""))):
        raise RefusedError("Choose the column first.")
    return column
