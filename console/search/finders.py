"""What the search looks through. Each app adds its finders from its `urls` module."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from console.access.rights import Rights

SHOWN = 8  # hits of each finder in the dialog
LISTED = 50  # and on the page
MAX_WORDS = 8


@dataclass(frozen=True)
class Hit:
    name: str
    url: str
    kind: str = ""
    context: str = ""  # where the words were found, unless in its name
    status: str = ""


# Gets the words, which must all be found, and how many hits are wanted. Gives the best first.
Find = Callable[[Rights, Sequence[str], int], Iterable[Hit]]


@dataclass(frozen=True)
class Group:
    title: str
    hits: list[Hit]
    has_more: bool


_FINDERS: dict[tuple[int, str], Find] = {}


def register(title: str, find: Find, position: int) -> None:
    _FINDERS[position, title] = find


def search(rights: Rights, text: str, most: int) -> list[Group]:
    if not (words := text.split()):
        return []
    found = {
        title: list(islice(find(rights, words, most + 1), most + 1)) for (_, title), find in sorted(_FINDERS.items())
    }
    return [Group(title, hits[:most], len(hits) > most) for title, hits in found.items() if hits]


def lacking(words: Iterable[str], text: str) -> list[str]:
    return [word for word in words if word.casefold() not in text.casefold()]


def excerpt(text: str, word: str, margin: int = 60) -> str:
    at = max(text.lower().find(word.lower()), 0)
    start, end = max(at - margin, 0), at + len(word) + margin
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
