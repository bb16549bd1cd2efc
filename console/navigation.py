"""The sidebar. Each app adds its entries from its `urls` module."""

from dataclasses import dataclass

from django.urls import reverse

# The first has no heading.
GROUPS = MAIN, POINT_OF_VIEW, REFERENCE_DATA, SETUP = ("", "Point of view", "Reference data", "Setup")


@dataclass(frozen=True, order=True)
class Entry:
    position: int
    label: str
    url_name: str
    icon: str
    group: str

    @property
    def url(self) -> str:
        return reverse(self.url_name)

    def covers(self, path: str) -> bool:
        return path == self.url or (self.url != "/" and path.startswith(self.url))


_ENTRIES: set[Entry] = set()


def register(label: str, url_name: str, icon: str, position: int, group: str = MAIN) -> None:
    _ENTRIES.add(Entry(position, label, url_name, icon, group))


def entries() -> list[Entry]:
    return sorted(_ENTRIES, key=lambda entry: (GROUPS.index(entry.group), entry))
