"""The sidebar. Each app adds its entries from its `urls` module."""

from dataclasses import dataclass
from functools import cached_property

from django.urls import reverse

from console.access import rules
from console.access.rights import Rights
from console.kinds import KINDS

# The first has no heading.
GROUPS = MAIN, POINT_OF_VIEW, REFERENCE_DATA, SETUP = ("", "Point of view", "Reference data", "Setup")


@dataclass(frozen=True, order=True)
class Entry:
    position: int
    label: str
    url_name: str
    icon: str
    group: str

    @cached_property
    def url(self) -> str:
        return reverse(self.url_name)

    def is_for(self, rights: Rights) -> bool:
        """Not if it would be refused, or lists a kind of which nothing is granted."""
        if rights.may_edit:
            return True
        listed = [name for name, kind in KINDS.items() if self.url_name == f"{kind.section}:list"]
        return rules.allows(rights, self.url) and all(name in rights.seen.values() for name in listed)

    def covers(self, path: str) -> bool:
        return path == self.url or (self.url != "/" and path.startswith(self.url))


@dataclass(frozen=True)
class Group:
    heading: str
    entries: list[tuple[Entry, bool]]  # each with whether it is the current one
    is_open: bool


ENTRIES: set[Entry] = set()


def register(label: str, url_name: str, icon: str, position: int, group: str = MAIN) -> None:
    ENTRIES.add(Entry(position, label, url_name, icon, group))


def groups(rights: Rights, path: str) -> list[Group]:
    """Only one of those with a heading is open, so that the sidebar fits a laptop: the page's own, or else the last."""
    shown = [(entry, entry.covers(path)) for entry in sorted(ENTRIES) if entry.is_for(rights)]
    headings = [heading for heading in GROUPS if any(entry.group == heading for entry, _ in shown)]
    opened = [entry.group for entry, is_current in shown if is_current and entry.group] or headings[-1:]
    return [Group(it, [each for each in shown if each[0].group == it], it in opened) for it in headings]
