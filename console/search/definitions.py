"""Finds definitions by their name, their kind, or any text that they hold, such as a table or a column."""

import json
from collections.abc import Iterator, Sequence

from django.db.models import Case, Q, TextField, When
from django.db.models.expressions import RawSQL

from console.access.rights import Rights
from console.access.rules import openable
from console.kinds import KINDS
from console.search.finders import Hit, excerpt, lacking

_SECRET = "sealed_"
_TEXTS = """jsonb_path_query_array(body - %s::text[], 'strict $.** ? (@.type() == "string")')::text"""


def find_definitions(rights: Rights, words: Sequence[str], most: int) -> Iterator[Hit]:
    secrets = [key for kind in KINDS.values() for key in kind.spec.__struct_fields__ if key.startswith(_SECRET)]
    found = openable(rights).alias(texts=RawSQL(_TEXTS, [secrets], TextField()))
    for word in words:
        as_json = json.dumps(word, ensure_ascii=False)[1:-1]
        found = found.filter(Q(name__icontains=word) | Q(kind__iexact=word) | Q(texts__icontains=as_json))
    rank = Case(
        When(name__iexact=" ".join(words), then=0),
        When(Q(*(("name__icontains", word) for word in words)), then=1),
        default=2,
    )
    for each in found.order_by(rank, "name", "kind")[:most]:
        context = _context(each.body, lacking(words, f"{each.kind} {each.name}"))
        yield Hit(each.name, each.get_absolute_url(), each.kind, context)


def _context(body: object, words: Sequence[str]) -> str:
    places = (
        f"{place}: {excerpt(text, word)}" for word in words for place, text in _texts(body) if not lacking([word], text)
    )
    return next(places, "")


def _texts(value: object, place: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield place.replace("_", " ").capitalize(), value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, place)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith(_SECRET):
                yield from _texts(item, f"{place}, {key}" if place else key)
