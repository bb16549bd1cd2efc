"""The search, as a dialog and as a page, and the panel of a definition's links."""

from collections.abc import Iterator, Sequence

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.vary import vary_on_headers
from django_htmx.middleware import HtmxDetails

from console import navigation
from console.access.rights import Rights, rights_of
from console.access.rules import openable
from console.search import finders, links


class SearchForm(forms.Form):
    q = forms.CharField(max_length=200, required=False)

    def clean_q(self) -> str:
        text: str = self.cleaned_data["q"]
        if len(text.split()) > finders.MAX_WORDS:
            raise forms.ValidationError(f"Search for at most {finders.MAX_WORDS} words.")
        return text


@vary_on_headers("HX-Target")
def search(request: HttpRequest) -> HttpResponse:
    form, target = SearchForm(request.GET), HtmxDetails(request).target
    is_in_dialog = target in ("modal", "dialog-hits")
    text = form.cleaned_data["q"] if form.is_valid() else ""
    groups = finders.search(rights_of(request), text, finders.SHOWN if is_in_dialog else finders.LISTED)
    template = {"modal": "_dialog", "dialog-hits": "_hits", "page-hits": "_hits"}.get(target or "", "page")
    context = {"form": form, "text": text, "groups": groups, "is_in_dialog": is_in_dialog}
    return render(request, f"console/search/{template}.html", context)


def linked(request: HttpRequest, pk: int) -> HttpResponse:
    seen = openable(rights_of(request)).defer("body")
    definition = get_object_or_404(seen, pk=pk)
    users, used = seen.filter(links.users_of([definition])), seen.filter(links.used_by([definition]))
    context = {"definition": definition, "users": users, "used": used}
    return render(request, "console/search/_links.html", context)


def find_pages(rights: Rights, words: Sequence[str], _: int) -> Iterator[finders.Hit]:
    for entry in sorted(navigation.ENTRIES):
        if not finders.lacking(words, entry.label) and entry.is_for(rights):
            yield finders.Hit(entry.label, entry.url, entry.group)
